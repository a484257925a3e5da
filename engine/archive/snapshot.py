"""Reads a whole bank out of the database."""

from collections import defaultdict
from dataclasses import fields
from typing import Any

from sqlmodel import col, select

from engine.archive.contents import Contents, KeptConversation, KeptFact, KeptTurn, Overlay
from engine.defense.policies import load_policies
from engine.store.database import Database
from engine.store.llm_tables import VerdictRow
from engine.store.tables import BankRow, ConversationRow, EventRow, FactRow, LinkRow, SpanRow, TombstoneRow, TurnRow

TURN_COLUMNS = [field.name for field in fields(KeptTurn)]
FACT_COLUMNS = [field.name for field in fields(KeptFact) if field.name not in ("turn", "spans", "history")]


def origin_of(database: Database) -> str:
    return database.digest("archive")


def snapshot(database: Database, bank_id: int) -> Contents:
    with database.reading() as connection:
        connection.exec_driver_sql("BEGIN")  # the tables must agree, though a watcher writes meanwhile

        def rows(table: Any, *order: str) -> Any:
            return connection.execute(select(table).where(table.bank_id == bank_id).order_by(*order)).all()

        name = connection.scalars(select(BankRow.name).where(BankRow.id == bank_id)).one()
        conversations, turns = rows(ConversationRow, "id"), rows(TurnRow, "position", "id")
        facts, events = rows(FactRow, "row"), rows(EventRow, "id")
        spans = connection.execute(select(SpanRow).join(FactRow).where(col(FactRow.bank_id) == bank_id)).all()
        policies = load_policies(connection)
        overlay = Overlay(
            origin_of(database),
            policies.get(bank_id, policies[None]).to_hindsight(),
            [tombstone.key for tombstone in rows(TombstoneRow, "key")],
            sorted({event.subject for event in events if event.action == "deleted"} - {fact.id for fact in facts}),
            [(link.older, link.newer, link.linked) for link in rows(LinkRow, "older", "newer")],
        )
        verdicts = rows(VerdictRow, "older", "newer")
    named = {fact.gist: fact.id for fact in facts}
    overlay.verdicts = [
        (named[v.older], named[v.newer], v.replaces) for v in verdicts if {v.older, v.newer} <= named.keys()
    ]
    uuids = {turn.id: turn.uuid for turn in turns}
    kept = {
        row.id: KeptConversation(row.agent, row.session, forked_from=uuids.get(row.forked_from))
        for row in conversations
    }
    homes = {turn.id: kept[turn.conversation_id] for turn in turns}
    for turn in turns:
        homes[turn.id].turns.append(KeptTurn(**{name: getattr(turn, name) for name in TURN_COLUMNS}))
    cited, history = defaultdict(list), defaultdict(list)
    for span in spans:
        cited[span.fact_row].append((uuids[span.saying], uuids[span.turn_id], span.sentence, span.is_reason))
    for event in events:
        history[event.subject].append((event.at, event.action))
    for fact in facts:
        own = {name: getattr(fact, name) for name in FACT_COLUMNS}
        homes[fact.turn_id].facts.append(
            KeptFact(**own, turn=uuids[fact.turn_id], spans=sorted(cited[fact.row]), history=history.get(fact.id, []))
        )
    return Contents(name, overlay, [conversation for conversation in kept.values() if conversation.turns])

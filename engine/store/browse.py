"""What surrounds a fact: its history, its sources and its conversation."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Connection, func
from sqlmodel import col, select

from engine.store.facts import facts_by_row, find_fact
from engine.store.tables import ConversationRow, EventRow, FactRow, SpanRow, TurnRow
from engine.values import ConversationSummary, Detail, ShownTurn

_MOST_SOURCES = 6  # of a fact that was said many times, the latest tellings are shown


def fact_detail(connection: Connection, bank_id: int, fact_id: str) -> Detail:
    fact = find_fact(connection, bank_id, fact_id)
    chain = facts_by_row(connection, _chain(connection, bank_id, fact.id))
    events = select(EventRow.at, EventRow.action).where(EventRow.subject == fact.id, EventRow.bank_id == bank_id)
    history = [(at, action) for at, action in connection.execute(events.order_by(col(EventRow.id))).all()]
    return Detail(chain[fact.row], list(chain.values()), history, _sources(connection, fact.row))


def conversations(connection: Connection, bank_id: int) -> list[ConversationSummary]:
    """Newest first."""
    of_turn = col(TurnRow.conversation_id) == ConversationRow.id
    counted = (
        select(ConversationRow.agent, ConversationRow.session, func.max(FactRow.said_at), func.count())
        .add_columns(func.min(FactRow.row))
        .join(TurnRow, of_turn)
        .join(FactRow, col(FactRow.turn_id) == TurnRow.id)
        .where(col(ConversationRow.bank_id) == bank_id)
        .group_by(col(ConversationRow.id))
        .order_by(func.max(FactRow.said_at).desc())
    )
    found = connection.execute(counted).all()
    first = facts_by_row(connection, [row for *_, row in found])
    return [
        ConversationSummary(agent, session, said_at, count, first[row].text if row in first else "")
        for agent, session, said_at, count, row in found
    ]


def _chain(connection: Connection, bank_id: int, fact_id: str) -> list[int]:
    """The fact with all that it replaced and all that replaced it, oldest first."""
    links = select(FactRow.id, FactRow.row, FactRow.said_at, FactRow.superseded_by)
    in_bank = col(FactRow.bank_id) == bank_id
    members: dict[str, Any] = {}
    waiting = {fact_id}
    while waiting:
        found = connection.execute(links.where(in_bank, col(FactRow.id).in_(waiting))).all()
        older = select(FactRow.id).where(col(FactRow.superseded_by).in_(waiting), col(FactRow.bank_id) + 0 == bank_id)
        members |= {fact.id: fact for fact in found}
        newer = {fact.superseded_by for fact in found if fact.superseded_by}
        waiting = {*newer, *connection.scalars(older).all()} - members.keys() - waiting
    return [fact.row for fact in sorted(members.values(), key=lambda fact: (fact.said_at, fact.row))]


def _sources(connection: Connection, row: int) -> list[ShownTurn]:
    """The cited turns, each between its neighbours."""
    cited: dict[int, list[int]] = defaultdict(list)
    for span in connection.execute(select(SpanRow).where(SpanRow.fact_row == row)).all():
        cited[span.turn_id].append(span.sentence)
    shown: dict[int, Any] = {}
    for turn_id in sorted(cited)[-_MOST_SOURCES:]:
        for turn in connection.execute(select(TurnRow).where(TurnRow.id == turn_id)).all():
            around = col(TurnRow.position).between(turn.position - 1, turn.position + 1)
            neighbours = select(TurnRow).where(TurnRow.conversation_id == turn.conversation_id, around)
            shown |= {each.id: each for each in connection.execute(neighbours).all()}
    return [
        ShownTurn(turn.uuid, turn.role, turn.said_at, tuple(turn.sentences), tuple(cited.get(turn.id, ())))
        for turn in sorted(shown.values(), key=lambda turn: (turn.said_at, turn.position))
    ]

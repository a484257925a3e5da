"""A bank's audit trail, joined to the facts and prompts that it refers to as they are now."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func
from sqlmodel import col, select

from engine.inject.failures import read_failures
from engine.store.database import Database
from engine.store.facts import among, facts_by_row
from engine.store.handovers import INJECTED, RECALLED
from engine.store.tables import ConversationRow, EventRow, FactRow, TurnRow
from engine.values import Fact

SILENT, WARNED, STOPPED, FAILED = "silent", "warned", "stopped", "hook failed"
ABOUT_PROMPTS = (INJECTED, RECALLED, SILENT, WARNED, STOPPED, FAILED)
_PROMPT_SECONDS = 90  # between a hook's run and its prompt's time in the transcript; Cursor keeps only the minute


@dataclass(frozen=True)
class Event:
    key: str
    at: float
    action: str
    subject: str
    detail: dict[str, Any]
    said: str | None  # the screened prompt or turn that it is about, while that is stored
    facts: list[Fact]  # those that it is about and that still exist


def recent_events(database: Database, bank_id: int, limit: int, prompts_only: bool = False) -> list[Event]:
    """Newest first."""
    # `+ 0` keeps SQLite on the primary key, which already has the order.
    latest = select(EventRow).where(func.coalesce(col(EventRow.bank_id) + 0, bank_id) == bank_id)
    if prompts_only:
        latest = latest.where(col(EventRow.action).in_(ABOUT_PROMPTS))
    with database.reading() as connection:
        rows = connection.execute(latest.order_by(col(EventRow.id).desc()).limit(limit)).all()
        named = {row.id: [*(fact["id"] for fact in _handed(row)), row.subject] for row in rows}
        wanted = among(FactRow.id, {fact_id for ids in named.values() for fact_id in ids})
        fact_rows = connection.scalars(select(FactRow.row).where(FactRow.bank_id == bank_id, wanted)).all()
        facts = {fact.id: fact for fact in facts_by_row(connection, fact_rows).values()}
        said = _said(connection, bank_id, rows)
    events = [
        Event(
            str(row.id),
            row.at,
            row.action,
            row.subject,
            {name: value for name, value in row.detail.items() if name != "mark"},
            said.get(row.id),
            [facts[fact_id] for fact_id in named[row.id] if fact_id in facts],
        )
        for row in rows
    ]
    events += [
        Event(f"failure {number}", each.at, FAILED, "", {"agent": each.agent, "why": each.cause}, None, [])
        for number, each in enumerate(read_failures(database.home))
    ]
    return sorted(events, key=lambda event: -event.at)[:limit]


def _handed(row: Any) -> list[dict[str, Any]]:
    return row.detail["facts"] if row.action in (INJECTED, RECALLED) else []


def _said(connection: Connection, bank_id: int, rows: Any) -> dict[int, str]:
    turns = select(TurnRow.uuid, TurnRow.sentences).where(TurnRow.bank_id == bank_id)
    by_uuid = {
        t.uuid: t.sentences for t in connection.execute(turns.where(among(TurnRow.uuid, {r.subject for r in rows})))
    }
    said = {row.id: by_uuid[row.subject] for row in rows if row.subject in by_uuid}
    asked = [row for row in rows if row.action in (INJECTED, SILENT, WARNED)]
    if asked:
        prompts = (
            select(ConversationRow.session, TurnRow.said_at, TurnRow.sentences)
            .join(TurnRow, col(TurnRow.conversation_id) == ConversationRow.id)
            .where(ConversationRow.bank_id == bank_id, among(ConversationRow.session, {row.subject for row in asked}))
            .where(TurnRow.role == "user", TurnRow.via == "said")
            .where(TurnRow.said_at > min(row.at for row in asked) - _PROMPT_SECONDS)
        )
        found = connection.execute(prompts).all()
        for row in asked:
            near = [(abs(at - row.at), sentences) for session, at, sentences in found if session == row.subject]
            if near and (nearest := min(near))[0] <= _PROMPT_SECONDS:
                said[row.id] = nearest[1]
    return {event_id: "".join(sentences).strip() for event_id, sentences in said.items()}

"""Which facts an agent was handed, and when."""

import math
from collections.abc import Callable

from sqlalchemy import Connection
from sqlmodel import col, select

from engine.store.facts import among
from engine.store.tables import ConversationRow, EventRow, FactRow
from engine.words import content_words, restates

INJECTED, RECALLED = "injected", "recalled"  # by the hook, and through an MCP tool


def echo_of_memory(connection: Connection, conversation_id: int) -> Callable[[str, float], bool]:
    """Whether what the agent said at some time only repeats a fact that it had been handed by then."""
    conversation = connection.execute(select(ConversationRow).where(ConversationRow.id == conversation_id)).one()
    given = dict(reversed(given_to(connection, conversation.bank_id, {conversation.session: math.inf})))
    facts = select(FactRow).where(FactRow.bank_id == conversation.bank_id, among(FactRow.id, given))
    claims = [
        (given[fact.id], content_words(words))
        for fact in (connection.execute(facts).all() if given else ())
        for words in (fact.text, f"{fact.text} {fact.reason or ''}")
    ]
    return lambda text, said_at: any(at <= said_at and restates(content_words(text), words) for at, words in claims)


def given_to(connection: Connection, bank_id: int, lineage: dict[str, float]) -> list[tuple[str, float]]:
    """Each fact's id and when it was handed over, earliest first."""
    events = select(EventRow).where(col(EventRow.subject).in_(lineage), col(EventRow.action).in_([INJECTED, RECALLED]))
    return [
        (fact["id"], event.at)
        for event in connection.execute(events.order_by(col(EventRow.id))).all()
        if event.bank_id == bank_id and event.at <= lineage[event.subject]
        for fact in event.detail["facts"]
    ]

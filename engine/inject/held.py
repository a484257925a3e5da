"""What a conversation has in its context already, and so need not be told."""

import math
from collections.abc import Callable, Iterator

from sqlalchemy import Connection
from sqlmodel import col, select

from engine.store.facts import among
from engine.store.tables import ConversationRow, EventRow, FactRow
from engine.store.turns import fork_point
from engine.values import Fact
from engine.words import content_words, restates

INJECTED, RECALLED = "injected", "recalled"  # by the hook, and through an MCP tool


def held_by(connection: Connection, bank_id: int, agent: str, session: str, since: float) -> Callable[[Fact], bool]:
    """Whether a fact was said or handed over there after `since`, when the conversation was last compacted."""
    lineage = dict(_lineage(connection, bank_id, agent, session))
    given = {fact_id: at for fact_id, at in _given(connection, bank_id, lineage) if at > since}
    edits = select(EventRow.subject, EventRow.at).where(among(EventRow.subject, given), EventRow.action == "edited")
    outdated = {fact_id for fact_id, at in connection.execute(edits).all() if at > given[fact_id]} if given else set()

    def held(fact: Fact) -> bool:
        said_there = since < fact.said_at <= lineage.get(fact.source.session, -math.inf) and not fact.edited
        return said_there or (fact.id in given and fact.id not in outdated)

    return held


def echo_of_memory(connection: Connection, conversation_id: int) -> Callable[[str, float], bool]:
    """Whether what the agent said at some time only repeats a fact that it had been handed by then."""
    conversation = connection.execute(select(ConversationRow).where(ConversationRow.id == conversation_id)).one()
    given = dict(reversed(_given(connection, conversation.bank_id, {conversation.session: math.inf})))
    facts = select(FactRow.id, FactRow.text).where(FactRow.bank_id == conversation.bank_id, among(FactRow.id, given))
    claims = [(given[fact.id], content_words(fact.text)) for fact in connection.execute(facts).all()] if given else []
    return lambda text, said_at: any(at <= said_at and restates(content_words(text), words) for at, words in claims)


def _given(connection: Connection, bank_id: int, lineage: dict[str, float]) -> list[tuple[str, float]]:
    """Each fact's id and when it was handed over, earliest first."""
    events = select(EventRow).where(col(EventRow.subject).in_(lineage), col(EventRow.action).in_([INJECTED, RECALLED]))
    return [
        (fact["id"], event.at)
        for event in connection.execute(events.order_by(col(EventRow.id))).all()
        if event.bank_id == bank_id and event.at <= lineage[event.subject]
        for fact in event.detail["facts"]
    ]


def _lineage(connection: Connection, bank_id: int, agent: str, session: str) -> Iterator[tuple[str, float]]:
    """The conversation and those that it was forked from, each with the time up to which it shares their history."""
    yield session, math.inf
    seen = set()
    member = connection.scalar(select(ConversationRow.id).filter_by(bank_id=bank_id, agent=agent, session=session))
    while member and member not in seen and (fork := fork_point(connection, member)):
        seen.add(member)
        member = fork.conversation_id
        if parent := connection.scalar(select(ConversationRow.session).where(ConversationRow.id == member)):
            yield parent, fork.said_at

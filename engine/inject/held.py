"""What a conversation has in its context already, and so need not be told."""

import math
from collections.abc import Callable, Iterator

from sqlalchemy import Connection
from sqlmodel import select

from engine.store.facts import among
from engine.store.handovers import given_to
from engine.store.tables import ConversationRow, EventRow
from engine.store.turns import fork_point
from engine.values import Fact


def held_by(
    connection: Connection, bank_id: int, agent: str, session: str, since: float, asked_at: float
) -> Callable[[Fact], bool]:
    """Whether a fact was said or handed over there after `since`, when the conversation was last compacted."""
    lineage = dict(_lineage(connection, bank_id, agent, session))
    # Not for this very prompt: that is the answer of a slow lease holder, which the hook stopped waiting for.
    given = {fact_id: at for fact_id, at in given_to(connection, bank_id, lineage) if at > since and at != asked_at}
    edits = select(EventRow.subject, EventRow.at).where(among(EventRow.subject, given), EventRow.action == "edited")
    outdated = {fact_id for fact_id, at in connection.execute(edits).all() if at > given[fact_id]} if given else set()

    def held(fact: Fact) -> bool:
        said_there = since < fact.said_at <= lineage.get(fact.source.session, -math.inf) and not fact.edited
        return said_there or (fact.id in given and fact.id not in outdated)

    return held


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

"""Reading stored turns."""

from typing import Any

from sqlalchemy import Connection, func
from sqlmodel import col, select

from engine.store.tables import ConversationRow, TurnRow


def exchanges(connection: Connection, conversation_id: int, first: int, last: int) -> list[Any]:
    """The rows of these exchanges in order. A fork's numbering goes on from its parent's, whose turns it includes."""
    turns: list[Any] = []
    part = select(TurnRow).where(TurnRow.conversation_id == conversation_id)
    visited = set()
    while conversation_id not in visited:
        visited.add(conversation_id)
        turns[:0] = connection.execute(
            part.where(col(TurnRow.exchange).between(first, last)).order_by(col(TurnRow.position))
        ).all()
        fork = fork_point(connection, conversation_id)
        if fork is None or fork.exchange < first:
            break
        conversation_id = fork.conversation_id
        part = select(TurnRow).where(TurnRow.conversation_id == conversation_id, TurnRow.position <= fork.position)
    return turns


def fork_point(connection: Connection, conversation_id: int) -> Any:
    origin = select(ConversationRow.forked_from).where(ConversationRow.id == conversation_id).scalar_subquery()
    return connection.execute(select(TurnRow).where(TurnRow.id == origin)).first()


def last_turn(connection: Connection, conversation_id: int) -> Any:
    newest = select(TurnRow).where(TurnRow.conversation_id == conversation_id).order_by(col(TurnRow.position).desc())
    return connection.execute(newest.limit(1)).first()


def stale_stretches(connection: Connection, bank_id: int, extraction: int) -> list[tuple[int, int, int]]:
    """(conversation, first exchange, last exchange) of turns that await this extraction, newest first."""
    stale = (
        select(TurnRow.conversation_id, func.min(TurnRow.exchange), func.max(TurnRow.exchange))
        .where(TurnRow.bank_id == bank_id, TurnRow.extraction < extraction)
        .group_by(col(TurnRow.conversation_id))
        .order_by(func.max(TurnRow.said_at).desc())
    )
    return [(conversation, first, last) for conversation, first, last in connection.execute(stale).all()]


def turns_near(connection: Connection, turn: Any, reach: int) -> list[int]:
    """The ids of the turns within `reach` exchanges of this one, in its conversation and in forks of it."""
    members = select(TurnRow.id).where(TurnRow.conversation_id == turn.conversation_id)
    forks = select(ConversationRow.id).where(col(ConversationRow.forked_from).in_(members))
    related = [turn.conversation_id, *connection.scalars(forks).all()]
    around = col(TurnRow.exchange).between(turn.exchange - reach, turn.exchange + reach)
    return list(connection.scalars(select(TurnRow.id).where(col(TurnRow.conversation_id).in_(related), around)).all())

"""Remembers which servers were sent a secret, for the report of its purge."""

from collections.abc import Collection, Iterable

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.store.database import Database
from engine.store.facts import among
from engine.store.remote_tables import PushedRow, SentSecretRow
from engine.store.tables import TurnRow


def note_sent_values(connection: Connection, turn_id: int, secret_ids: Iterable[str]) -> None:
    """For values that are found in a stored turn, which may have been pushed before anyone knew."""
    pushed = select(PushedRow.destination).join(TurnRow, col(TurnRow.conversation_id) == PushedRow.conversation_id)
    destinations = connection.scalars(pushed.where(TurnRow.id == turn_id, PushedRow.last_turn >= turn_id)).all()
    note_sent(connection, destinations, secret_ids)


def note_sent(connection: Connection, destinations: Collection[str], secret_ids: Iterable[str]) -> None:
    rows = [{"secret_id": secret_id, "destination": each} for secret_id in secret_ids for each in destinations]
    if rows:
        connection.execute(insert(SentSecretRow).on_conflict_do_nothing(), rows)


def servers_sent(database: Database, secret_ids: Collection[str]) -> tuple[str, ...]:
    sent = select(SentSecretRow.destination).where(among(SentSecretRow.secret_id, secret_ids)).distinct()
    with database.reading() as connection:
        return tuple(sorted(connection.scalars(sent).all()))

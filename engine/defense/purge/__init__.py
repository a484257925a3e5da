"""Erases values from every bank and from the agents' files, and checks that the bytes are gone."""

from typing import TYPE_CHECKING

from sqlmodel import select

from engine.store.database import Database
from engine.store.leak_tables import PurgeRow

if TYPE_CHECKING:
    from engine.defense.values import PurgeReport
    from engine.service.service import Service


def finish_interrupted(database: Database, service: "Service") -> "list[PurgeReport]":
    """One query, unless a purge was killed. A purge that is still running is left to its own process."""
    with database.reading() as connection:
        if connection.scalar(select(PurgeRow.id).limit(1)) is None:
            return []
    from engine.defense.purge.run import finish_journalled

    return finish_journalled(database, service)

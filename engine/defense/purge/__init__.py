"""Erases values from every bank and from the agents' files, and checks that the bytes are gone."""

from typing import TYPE_CHECKING

from engine.store.database import Database

if TYPE_CHECKING:
    from engine.defense.values import PurgeReport
    from engine.service.service import Service


def finish_interrupted(database: Database, service: "Service") -> "list[PurgeReport]":
    """One query, unless a purge was killed. A purge that is still running is left to its own process."""
    with database.reading() as connection:
        # Plain SQL, since every start runs it and declaring the leak tables takes 20 ms.
        if connection.exec_driver_sql("SELECT id FROM purge LIMIT 1").scalar() is None:
            return []
    from engine.defense.purge.run import finish_journalled

    return finish_journalled(database, service)

"""Writes events after the answer has gone, which must not wait for a write lock that an import may hold."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

from engine.store.changes import record_event
from engine.store.database import Database

_CLOSING_SECONDS = 0.5


class Recorder:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._writer = ThreadPoolExecutor(1, "activity")

    def record(self, bank_id: int, action: str, session: str, started_at: float, **detail: object) -> None:
        detail = {"at": started_at, "milliseconds": round((time.time() - started_at) * 1000), **detail}

        def write() -> None:
            with self._database.writing() as connection:
                record_event(connection, bank_id, action, session, **detail)

        self._writer.submit(write)

    def flush(self) -> None:
        """Events that are still locked out after a moment are not worth keeping a prompt or a quit waiting."""
        wait([self._writer.submit(time.time)], _CLOSING_SECONDS)

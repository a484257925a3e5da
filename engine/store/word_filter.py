"""Filters a bank's facts by their words in memory, which is several times quicker than SQLite for each letter typed."""

import threading
from functools import lru_cache

from sqlalchemy import Connection
from sqlmodel import select

from engine.store.database import Database
from engine.store.tables import BankRow, FactRow
from engine.text import fold


class WordFilter:
    def __init__(self, bank_id: int) -> None:
        self._bank_id = bank_id
        self._folded: dict[int, str] = {}
        self._revision = -1
        self._catching_up = threading.Lock()

    def narrow(self, connection: Connection, rows: list[int], words: str) -> list[int]:
        """Those of the rows whose fact holds every word."""
        self._catch_up(connection)
        folded = self._folded.get
        for word in fold(words).split():
            rows = [row for row in rows if word in folded(row, "")]
        return rows

    def _catch_up(self, connection: Connection) -> None:
        with self._catching_up:
            revision = connection.scalar(select(BankRow.revision).where(BankRow.id == self._bank_id)) or 0
            newer = FactRow.bank_id == self._bank_id, FactRow.revision > self._revision
            changed = connection.execute(select(FactRow.row, FactRow.folded).where(*newer)).all()
            self._folded |= {row: folded for row, folded in changed}
            self._revision = revision


@lru_cache(maxsize=1)
def word_filter(database: Database, bank_id: int) -> WordFilter:
    return WordFilter(bank_id)

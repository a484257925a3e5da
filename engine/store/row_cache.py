"""Remembers a bank's rows and their words, so that each letter typed into the filter need not read the bank again."""

import threading
from dataclasses import replace
from functools import lru_cache
from itertools import compress

import orjson
from sqlalchemy import Connection, func
from sqlmodel import select

from engine.store.database import Database
from engine.store.facts import fact_rows
from engine.store.tables import BankRow, FactRow
from engine.text import fold
from engine.values import FactFilter


class RowCache:
    def __init__(self, bank_id: int) -> None:
        self._bank_id = bank_id
        self._lock = threading.Lock()
        self._rows: list[int] = []
        self._rows_for: tuple[int, FactFilter] | None = None
        self._texts: list[str] | None = None  # in the order of the rows
        self._folded: dict[int, str] = {}
        self._folded_revision = -1

    def rows(self, connection: Connection, wanted: FactFilter) -> list[int]:
        """Newest first."""
        with self._lock:
            revision = connection.scalar(select(BankRow.revision).where(BankRow.id == self._bank_id)) or 0
            if (key := (revision, replace(wanted, words=""))) != self._rows_for:
                self._rows, self._rows_for, self._texts = fact_rows(connection, self._bank_id, key[1]), key, None
            if not (words := fold(wanted.words).split()):
                return self._rows
            if self._texts is None:
                self._texts = self._read_texts(connection, revision)
            rows, texts = self._rows, self._texts
        for word in words:
            holds = [word in text for text in texts]
            rows, texts = list(compress(rows, holds)), list(compress(texts, holds))
        return rows

    def _read_texts(self, connection: Connection, revision: int) -> list[str]:
        changed = FactRow.bank_id == self._bank_id, FactRow.revision > self._folded_revision
        # As one value: fetching row by row would wait for the GIL each time.
        found = connection.scalar(select(func.json_group_object(FactRow.row, FactRow.folded)).where(*changed))
        self._folded |= {int(row): folded for row, folded in orjson.loads(found or "{}").items()}
        self._folded_revision = revision
        return [self._folded.get(row, "") for row in self._rows]


@lru_cache(maxsize=1)
def row_cache(database: Database, bank_id: int) -> RowCache:
    return RowCache(bank_id)

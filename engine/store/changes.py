"""The one way to change a bank's facts and turns, so that the indexes and caches always hear of it."""

import time
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, delete, insert, literal, update
from sqlmodel import col, select

from engine.store.database import Database
from engine.store.tables import BankRow, EventRow, FactRow, RemovalRow, TurnRow, VectorRow
from engine.text import fold

_WORDS = ("text", "reason", "context", "entities")


def record_event(connection: Connection, bank_id: int | None, action: str, subject: str = "", **detail: object) -> None:
    """An `at` in the detail dates an event that is written late."""
    event = {
        "bank_id": bank_id,
        "at": detail.pop("at", None) or time.time(),
        "action": action,
        "subject": subject,
        "detail": detail,
    }
    connection.execute(insert(EventRow), event)


class Changes:
    """The changes to one bank within one write transaction."""

    def __init__(self, database: Database, connection: Connection, bank_id: int) -> None:
        self.database = database
        self.connection = connection
        self.bank_id = bank_id

    @cached_property
    def revision(self) -> int:
        raised = update(BankRow).where(col(BankRow.id) == self.bank_id).values(revision=BankRow.revision + 1)
        return self.connection.execute(raised.returning(col(BankRow.revision))).scalar_one()

    def gist(self, text: str) -> str:
        return self.database.digest("gist", fold(text).rstrip(".。!"))

    def add_fact(self, **fields: Any) -> int:
        fields = {"reason": None, **fields}
        values = {"bank_id": self.bank_id, "revision": self.revision, **fields, **self._derived(fields)}
        return int(self.connection.execute(insert(FactRow), values).lastrowid)

    def update_fact(self, row: int, **fields: Any) -> None:
        """Does nothing if the fact already has these values."""
        stored = self.connection.execute(select(FactRow).where(FactRow.row == row)).mappings().one()
        changed = {name: value for name, value in fields.items() if stored[name] != value}
        if not changed:
            return
        if any(name in changed for name in _WORDS):
            changed |= self._derived({**stored, **changed})
            self.connection.execute(delete(VectorRow).where(col(VectorRow.fact_row) == row))
        self.connection.execute(update(FactRow).where(col(FactRow.row) == row), {"revision": self.revision, **changed})

    def remove_facts(self, rows: Iterable[int]) -> None:
        for row in rows:
            gone = delete(FactRow).where(col(FactRow.row) == row).returning(col(FactRow.id), col(FactRow.superseded_by))
            fact_id, successor = self.connection.execute(gone).one()
            removal = {"bank_id": self.bank_id, "revision": self.revision, "fact_row": row}
            self.connection.execute(insert(RemovalRow), removal)
            self.connection.execute(
                update(FactRow)
                .where(col(FactRow.superseded_by) == fact_id, col(FactRow.bank_id) + 0 == self.bank_id)
                .values(superseded_by=successor, revision=self.revision)
            )

    def announce_removal_of_all(self) -> None:
        """For a caller that then deletes or moves every fact of the bank in one statement."""
        gone = select(FactRow.bank_id, literal(self.revision), FactRow.row).where(FactRow.bank_id == self.bank_id)
        self.connection.execute(insert(RemovalRow).from_select(["bank_id", "revision", "fact_row"], gone))

    def rewrite_turn(self, turn_id: int, sentences: Sequence[str]) -> None:
        """Also asks for its facts to be extracted again. Keep the sentences in place: spans refer to them by index."""
        values = {"sentences": list(sentences), "extraction": 0}
        self.connection.execute(update(TurnRow).where(col(TurnRow.id) == turn_id), values)

    def words_erased(self) -> None:
        """Makes the indexes compact. After the commit, call `Database.erase_freed_bytes` too."""
        erased = {"erased_revision": self.revision}
        self.connection.execute(update(BankRow).where(col(BankRow.id) == self.bank_id), erased)

    def record(self, action: str, subject: str = "", **detail: object) -> None:
        record_event(self.connection, self.bank_id, action, subject, **detail)

    def _derived(self, fact: dict[str, Any]) -> dict[str, str]:
        words = " ".join([fact["text"], fact["reason"] or "", *fact["entities"]])
        return {"gist": self.gist(fact["text"]), "folded": fold(words)}

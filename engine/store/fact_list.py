"""A local bank's facts as a list that holds only their row numbers."""

from sqlmodel import col, select

from engine.store.database import Database
from engine.store.facts import facts_by_row, matching
from engine.store.row_cache import row_cache
from engine.store.tables import FactRow
from engine.values import Fact, FactFilter


class StoredFactList:
    def __init__(self, database: Database, bank_id: int, wanted: FactFilter, lead: int) -> None:
        self._database = database
        self._bank_id = bank_id
        current = select(FactRow.row).where(
            *matching(bank_id, wanted),
            col(FactRow.kind).in_(["decision", "rule"]),
            col(FactRow.superseded_by).is_(None),
        )
        with database.reading() as connection:
            self._rows = row_cache(database, bank_id).rows(connection, wanted)
            leading = (
                connection.scalars(current.order_by(col(FactRow.said_at).desc()).limit(lead)).all() if lead else []
            )
        if leading:
            chosen = set(leading)
            self._rows = [*leading, *(row for row in self._rows if row not in chosen)]
        self.lead = len(leading)

    def __len__(self) -> int:
        return len(self._rows)

    def page(self, start: int, count: int) -> list[Fact | None]:
        rows = self._rows[start : start + count]
        with self._database.reading() as connection:
            found = facts_by_row(connection, rows)
        return [found.get(row) for row in rows]

    def index_of(self, fact_id: str) -> int | None:
        with self._database.reading() as connection:
            row = connection.scalar(select(FactRow.row).filter_by(bank_id=self._bank_id, id=fact_id))
        return self._rows.index(row) if row in self._rows else None

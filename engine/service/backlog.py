"""How much of a bank still awaits the lease holder. Asking loads nothing heavy."""

from sqlalchemy import func
from sqlmodel import select

from engine.recall.model_cache import is_installed
from engine.recall.seal import looks_whole
from engine.recall.vectors import pending_count
from engine.retain.draft import EXTRACTOR_VERSION
from engine.service.model_slot import model_name
from engine.store.database import Database, fetch
from engine.store.tables import BankRow, FactRow, TurnRow

QUICK_BACKLOG = 200  # about a second's work, which a recall may as well wait for
_BEHIND = "SELECT id, revision FROM bank WHERE indexed_revision < revision"


def banks_behind(database: Database) -> dict[int, int]:
    """The revision of each bank that changed since it was last indexed."""
    with database.reading() as connection:
        return dict(fetch(connection, _BEHIND, {}))


def backlog(database: Database, bank_id: int, model: str) -> int:
    """The turns to extract again plus the facts to embed."""
    stale = select(func.count()).where(TurnRow.bank_id == bank_id, TurnRow.extraction < EXTRACTOR_VERSION)
    with database.reading() as connection:
        return int(connection.scalars(stale).one()) + pending_count(connection, bank_id, model)


def is_settled(database: Database, bank_id: int) -> bool:
    if bank_id in banks_behind(database):
        return False
    with database.reading() as connection:
        if not connection.scalar(select(BankRow.revision).where(BankRow.id == bank_id)):
            return True
        has_facts = connection.scalar(select(FactRow.row).where(FactRow.bank_id == bank_id).limit(1))
    folder = database.home.indexes(bank_id)
    indexed = not has_facts or all(looks_whole(folder / index) for index in ("keywords", "vectors"))
    model = model_name(database.home)
    return (
        indexed
        and not backlog(database, bank_id, model)
        and (not has_facts or is_installed(database.home.cache, model))
    )

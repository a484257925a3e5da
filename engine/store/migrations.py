"""The schema's version, and the steps that bring an older database up to it."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, MetaData
from sqlmodel import SQLModel

Migration = Callable[[Connection], None]

# MIGRATIONS[0] takes version 1 to version 2, and so on. A step is never changed once released.
MIGRATIONS: Sequence[Migration] = ()


def schema() -> MetaData:
    """Every table. Declaring them takes time that most commands need not spend."""
    from engine.store import leak_tables, llm_tables, remote_tables, tables  # noqa: F401 - this declares them

    return SQLModel.metadata


def current_version() -> int:
    return len(MIGRATIONS) + 1


def stored_version(connection: Connection) -> int:
    return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())


def migrate(connection: Connection) -> None:
    """Runs inside one write transaction, so a kill leaves the old version whole."""
    version = stored_version(connection)
    if version == 0:
        schema().create_all(connection)
    else:
        for step in MIGRATIONS[version - 1 :]:
            step(connection)
    connection.exec_driver_sql(f"PRAGMA user_version = {current_version()}")

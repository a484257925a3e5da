"""Opens the database and hands out short transactions. Any process and any thread may use it."""

import hashlib
import json
import secrets
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import orjson
from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DBAPIError
from sqlmodel import select

from engine.errors import StoreError
from engine.home import Home
from engine.store import migrations
from engine.store.tables import MetaRow

BUSY_SECONDS = 30
_DAMAGED = (
    ". It is damaged, and was left as it is: restore a backup, or move it away to start again from the transcripts"
)
_ADVICE = {
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_IOERR: ". The disk may be full",
    sqlite3.SQLITE_CANTOPEN: ". Its folder must be writable",
}


def fetch(connection: Connection, query: str, values: Mapping[str, object]) -> list[Any]:
    """For the few queries that every recall runs, where SQLAlchemy would take longer than SQLite."""
    return cast(sqlite3.Connection, connection.connection.driver_connection).execute(query, values).fetchall()


class Database:
    def __init__(self, home: Home) -> None:
        if sqlite3.sqlite_version_info < (3, 37):
            raise StoreError(f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.37 or later")
        self.home = home
        self.log = home.database.with_name(f"{home.database.name}-wal")  # changes with any process's commit
        self._engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            max_overflow=-1,
            hide_parameters=True,  # parameters are the user's words
            json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
            json_deserializer=orjson.loads,
        )
        try:
            home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not home.database.exists():
                home.database.touch(mode=0o600)
        except OSError as error:
            raise StoreError(f"cannot create {home.database}: {error.strerror}") from None
        self._prepare()
        with self.reading() as connection:
            self.key = bytes.fromhex(connection.scalars(select(MetaRow.value).where(MetaRow.name == "key")).one())

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each query sees the latest commit. Fetch its rows at once: an open cursor blocks `erase_freed_bytes`."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            advice = _ADVICE.get(getattr(cause, "sqlite_errorcode", 0) & 0xFF, "")
            raise StoreError(f"cannot use {self.home.database}: {cause}{advice}") from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction that holds the write lock from its start, so keep slow work outside."""
        with self.reading() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def erase_freed_bytes(self) -> None:
        """Empty the write-ahead log, which keeps old copies of pages. Call it after any write that takes words away."""
        deadline = time.monotonic() + BUSY_SECONDS
        with self.reading() as connection:
            # SQLite waits for readers and writers, but gives up at once if another process is checkpointing.
            while busy := connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.02)
        if busy:
            raise StoreError(f"another program keeps {self.home.database} open, so erased text is still in its log")

    def digest(self, *parts: str) -> str:
        """A hash that nobody can test a guess against without this database's key."""
        message = "\0".join(parts).encode(errors="surrogatepass")
        return hashlib.blake2b(message, key=self.key, digest_size=12).hexdigest()

    def close(self) -> None:
        self._engine.dispose()

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.home.database, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        for pragma in ("secure_delete = ON", "foreign_keys = ON", "synchronous = NORMAL", "temp_store = MEMORY"):
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def _prepare(self) -> None:
        with self.reading() as connection:
            version = migrations.stored_version(connection)
        if version > migrations.current_version():
            raise StoreError(f"{self.home.database} was written by a newer hindsight-tui; upgrade to open it")
        if version == migrations.current_version():
            return
        from filelock import FileLock

        # Switching to WAL ignores the busy timeout, so processes that start together take turns.
        with FileLock(self.home.data / "schema.lock", mode=0o600):
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            with self.writing() as connection:
                migrations.migrate(connection)
                first_key = insert(MetaRow).values(name="key", value=secrets.token_hex(32))
                connection.execute(first_key.on_conflict_do_nothing())

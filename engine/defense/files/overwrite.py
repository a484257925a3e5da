"""Overwrites bytes in an agent's file in place, which is safe while the agent appends to it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.defense.detect.match import Finder
from engine.defense.files.documents import UnreadableError, cells, connected, explained
from engine.defense.files.inventory import AgentFile
from engine.defense.files.records import Edit, filler


class SealedEdit(NamedTuple):
    """Holds no secret, so it can be journalled."""

    start: int
    end: int
    thinking: bool
    seal: str  # a keyed hash of the bytes that it expects


def overwrite(path: str, edits: Sequence[SealedEdit], digest: Callable[[bytes], str]) -> None:
    """Skips an edit whose bytes are no longer there."""
    with explained(), Path(path).open("r+b", buffering=0) as file:
        handle = file.fileno()
        before = os.fstat(handle)
        for start, end, thinking, seal in edits:
            if digest(os.pread(handle, end - start, start)) == seal:
                os.pwrite(handle, filler(Edit(start, end, thinking)), start)
        os.fsync(handle)
        # The client sorts and expires conversations by this time.
        if os.fstat(handle).st_size == before.st_size:
            with suppress(PermissionError):
                os.utime(handle, ns=(before.st_atime_ns, before.st_mtime_ns))


def clean_database(file: AgentFile, find: Finder) -> None:
    with explained(), connected(file, "rw") as connection:
        connection.execute("PRAGMA secure_delete = ON")
        changed = [(cell, edits) for cell in cells(connection) if (edits := cell.document.locate(find)[0])]
        connection.execute("BEGIN IMMEDIATE")
        for cell, edits in changed:
            raw = bytearray(cell.document.raw)
            for edit in edits:
                raw[edit.start : edit.end] = filler(edit)
            value = "CAST(? AS TEXT)" if cell.is_text else "?"
            statement = f"UPDATE {cell.table} SET {cell.column} = {value} WHERE {cell.column} = {value}"
            connection.execute(statement, (bytes(raw), cell.document.raw))
        connection.execute("COMMIT")
        connection.execute("VACUUM")  # rows that the client deleted earlier are still in free pages
        if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise UnreadableError("Codex is using it, so its log still holds the old text; quit Codex and purge again")

"""Reads an agent's file as documents: JSON Lines by line, a log by block, a database by cell, and the rest whole."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from engine.defense.detect.match import Finder, Match, merged
from engine.defense.files import records
from engine.defense.files.inventory import BACKGROUND, BACKUP, DATABASE, LOG, TRANSCRIPT, AgentFile
from engine.defense.files.records import Edit
from engine.sources.jsonl import BUFFER_BYTES, MAX_LINE_BYTES, parse, read_lines

_COMPRESSED = (".zst", ".gz", ".zip")
_BLOCK_BYTES = 1 << 20
_TOO_LONG = f"over {MAX_LINE_BYTES >> 20} MB"


class UnreadableError(Exception):
    """Some of a file could not be read. It is raised after all that could be."""


class Document:
    """`settled` is where the next reading of a growing file can start."""

    __slots__ = ("position", "raw", "record", "settled", "strings")

    def __init__(self, position: int, raw: bytes, is_json: bool = False, settled: int = 0) -> None:
        self.position = position
        self.raw = raw
        self.settled = settled
        self.record: Any = parse(raw) if is_json else None
        self.strings: Sequence[str | bytes] = [raw] if self.record is None else records.strings_of(self.record)

    def texts(self) -> list[bytes]:
        return records.joined(self.strings)

    def locate(self, find: Finder) -> tuple[list[Edit], list[Match]]:
        if self.record is not None:
            return records.locate(self.raw, find) if any(map(find, self.texts())) else ([], [])
        matches = merged(find(self.raw))
        return [Edit(match.start, match.end) for match in matches], matches

    def time(self) -> float | None:
        stamp = self.record.get("timestamp", self.record.get("ts")) if isinstance(self.record, dict) else None
        if isinstance(stamp, int | float):
            return None if not 0 < stamp < 1e13 else stamp / 1000 if stamp > 1e11 else stamp
        try:
            return datetime.fromisoformat(stamp or "").timestamp()
        except (ValueError, TypeError, OverflowError):
            return None

    def kind(self, file: AgentFile) -> str:
        if file.kind != TRANSCRIPT or not isinstance(self.record, dict):
            return file.kind
        for kind, signs in _PARTS.items():
            if any(sign in self.raw for sign in signs):
                return kind
        return TRANSCRIPT


_PARTS = {
    "tool output": (b'"tool_result"', b'_call_output"', b'"exec_command_end"', b'"CommandExecution"'),
    "tool input": (b'"tool_use"', b'"function_call"', b'"custom_tool_call"'),
    "reply": (b'"assistant"', b'"agent_message"', b'"AgentMessage"'),
    "prompt": (b'"user"', b'"last-prompt"', b'"queue-operation"', b'"user_message"', b'"UserMessage"'),
}


def grows(file: AgentFile) -> bool:
    """Whether it is only appended to, and so can be read from where the last reading stopped."""
    return _has_lines(file) or file.kind in (LOG, BACKGROUND)


def _has_lines(file: AgentFile) -> bool:
    return file.path.endswith((".jsonl", ".jsonl.record"))


def documents(file: AgentFile, offset: int = 0) -> Iterator[Document]:
    """Raises FileNotFoundError if the file has gone, and UnreadableError for any other trouble."""
    if file.path.endswith(_COMPRESSED):
        raise UnreadableError("it is compressed")
    with explained():
        if file.kind == DATABASE:
            with connected(file, "ro") as connection:
                yield from (cell.document for cell in cells(connection) if cell.document.position >= offset)
        elif _has_lines(file):
            yield from _lines(file, offset)
        else:
            yield from _blocks(file, offset) if grows(file) else _whole(file)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise UnreadableError(error.strerror) from None
    except sqlite3.Error as error:
        raise UnreadableError(str(error)) from None


def _whole(file: AgentFile) -> Iterator[Document]:
    with Path(file.path).open("rb") as stream:
        raw = stream.read(MAX_LINE_BYTES + 1)
    if len(raw) > MAX_LINE_BYTES:
        raise UnreadableError(f"it is {_TOO_LONG}")
    yield Document(0, raw, file.path.endswith(".json") and file.kind != BACKUP)


def _blocks(file: AgentFile, position: int) -> Iterator[Document]:
    with Path(file.path).open("rb") as stream:
        stream.seek(position)
        while raw := stream.read(_BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES):
            yield Document(position, raw, settled=position + raw.rfind(b"\n") + 1)
            position += len(raw)


def _lines(file: AgentFile, position: int) -> Iterator[Document]:
    """A damaged or half-written line is read as plain text."""
    skipped = 0
    with Path(file.path).open("rb", BUFFER_BYTES) as stream:
        stream.seek(position)
        for line, ended in read_lines(stream):
            end = stream.tell() if line is None else position + len(line)
            if line is None:
                skipped += 1
            # An oversized line stands as an empty one, so that the next reading starts after it.
            yield Document(position, line or b"", True, end if ended else position)
            position = end
    if skipped:
        raise UnreadableError(f"{skipped} of its lines {'is' if skipped == 1 else 'are'} {_TOO_LONG}")


class Cell(NamedTuple):
    table: str  # quoted for SQL, like the column
    column: str
    is_text: bool
    document: Document


@contextmanager
def connected(file: AgentFile, mode: str) -> Iterator[sqlite3.Connection]:
    uri = f"{Path(file.path).as_uri()}?mode={mode}"
    with closing(sqlite3.connect(uri, uri=True, timeout=10, isolation_level=None)) as connection:
        connection.text_factory = bytearray  # tells text from blobs, and takes text that is not UTF-8
        yield connection


def cells(connection: sqlite3.Connection) -> Iterator[Cell]:
    position = 0
    listed = (
        "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%' ORDER BY 1"
    )
    for (name,) in connection.execute(listed).fetchall():
        table = _quoted(name.decode())
        rows = connection.execute(f"SELECT * FROM {table}")
        columns = [description[0] for description in rows.description]
        for row in rows:
            for column, value in zip(columns, row, strict=True):
                if isinstance(value, bytes | bytearray) and len(value) > 3 and column not in records.STRUCTURAL:
                    raw = bytes(value)
                    document = Document(position, raw, raw.startswith((b"{", b"[")))
                    yield Cell(table, _quoted(column), isinstance(value, bytearray), document)
                    position += 1


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

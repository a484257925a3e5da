"""Reads JSON Lines from a file that another program is still appending to."""

import json
import os
from collections.abc import Iterator
from typing import Any, BinaryIO

import orjson

Record = dict[str, Any]
MAX_LINE_BYTES = 64 * 1024 * 1024
BUFFER_BYTES = 1 << 18  # lines are long
_SEALED_BYTES = 4096


def read_lines(file: BinaryIO) -> Iterator[tuple[bytes | None, bool]]:
    """Each line, or None for an oversized one, and whether it has ended."""
    while line := file.readline(MAX_LINE_BYTES):
        oversized = len(line) == MAX_LINE_BYTES
        while oversized and line and not line.endswith(b"\n"):
            line = file.readline(1 << 20)
        yield None if oversized else line, line.endswith(b"\n")


def read_records(file: BinaryIO) -> Iterator[tuple[Record | None, int]]:
    """Each record, or None for a damaged or oversized line, with the offset after it. Stops at a half-written line."""
    for line, ended in read_lines(file):
        if isinstance(record := line and parse(line), dict):
            yield record, file.tell()
        elif not ended:
            return
        elif line is None or not line.isspace():
            yield None, file.tell()


def parse(raw: bytes) -> Any:
    """None unless it is a JSON object or array."""
    try:
        record = orjson.loads(raw)
    except ValueError:  # it refuses half a surrogate pair, which clients write when they cut a string short
        try:
            record = json.loads(raw.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            return None
    return record if isinstance(record, dict | list) else None


def bytes_before(file: BinaryIO, offset: int) -> bytes:
    """Enough of them to tell a file that only grew from one that was rewritten."""
    start = max(offset - _SEALED_BYTES, 0)
    return os.pread(file.fileno(), offset - start, start)

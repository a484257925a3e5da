"""Reads JSON Lines from a file that another program is still appending to."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

Record = dict[str, Any]
MAX_LINE_BYTES = 64 * 1024 * 1024


def read_records(file: BinaryIO) -> Iterator[tuple[Record | None, int]]:
    """Each record, or None for a damaged or oversized line, with the offset after it. Stops at a half-written line."""
    while line := file.readline(MAX_LINE_BYTES):
        record = None
        if len(line) == MAX_LINE_BYTES:
            while line and not line.endswith(b"\n"):
                line = file.readline(1 << 20)
        elif line.isspace():
            continue
        else:
            record = _parse(line)
        if record is None and not line.endswith(b"\n"):
            return
        yield record, file.tell()


def _parse(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode("utf-8-sig", errors="replace"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None

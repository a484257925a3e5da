"""Reads a transcript in batches from where the last reading stopped."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from engine.sources.catalog import READERS
from engine.sources.jsonl import BUFFER_BYTES, bytes_before, read_records
from engine.sources.reader import UnknownRecordError
from engine.sources.turn import MAX_TURN_CHARACTERS, Transcript, Turn
from engine.text import encodable

BATCH_TURNS = 400
BATCH_BYTES = 16 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Bookmark:
    """The columns of `FileRow` that say how far reading got."""

    offset: int = 0
    stamp: str = ""
    seal: str = ""
    state: str = "{}"
    damaged: int = 0
    unknown: int = 0


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"


def read_batches(
    transcript: Transcript, bookmark: Bookmark, status: os.stat_result, digest: Callable[[str], str]
) -> Iterator[tuple[list[Turn], Bookmark]]:
    """Reads no further than the size in `status`: whatever came later has not been scanned for leaks yet."""
    with transcript.path.open("rb", BUFFER_BYTES) as file:
        if bookmark.seal != _seal(file, bookmark.offset, digest):
            bookmark = Bookmark()
        file.seek(bookmark.offset)
        reader = READERS[transcript.agent](transcript, json.loads(bookmark.state))
        offset, damaged, unknown = bookmark.offset, bookmark.damaged, bookmark.unknown
        turns: list[Turn] = []

        def reached(stamp: str) -> Bookmark:
            return Bookmark(offset, stamp, _seal(file, offset, digest), json.dumps(reader.state), damaged, unknown)

        for record, end in read_records(file):
            if end > status.st_size:
                break
            offset = end
            try:
                if record is None:
                    damaged += 1
                elif turn := reader.read(record):
                    turns.append(_storable(turn))
            except UnknownRecordError:
                unknown += 1
            except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
                damaged += 1
            if len(turns) >= BATCH_TURNS or offset - bookmark.offset >= BATCH_BYTES:
                yield turns, (bookmark := reached(""))
                turns = []
        yield turns, reached(stamp_of(status))


def _storable(turn: Turn) -> Turn:
    if len(turn.text) > MAX_TURN_CHARACTERS or not turn.uuid.isprintable():
        raise ValueError
    return replace(turn, text=encodable(turn.text).replace("\r\n", "\n"), paths=tuple(map(encodable, turn.paths)))


def _seal(file: BinaryIO, offset: int, digest: Callable[[str], str]) -> str:
    return digest(f"{os.fstat(file.fileno()).st_ino}:{bytes_before(file, offset).hex()}")

"""The keyword postings on disk. Terms arrive hashed, so no file here holds a word."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from whoosh import columns, fields, formats, index
from whoosh.codec.whoosh3 import W3Codec
from whoosh.reading import SegmentReader, TermNotFound

from engine.pacing import give_way
from engine.recall.arrays import Floats, Ints
from engine.recall.seal import Seal

SEGMENT_FACTS = 8192  # the most in one segment, which bounds what a deletion has to rewrite
NO_POSTINGS = np.empty(0, np.uint16), np.empty(0, np.float32)
_CACHED_TERMS = 4096


@dataclass(frozen=True, slots=True)
class Document:
    row: int
    revision: int
    weights: dict[bytes, float]

    @property
    def length(self) -> float:
        return sum(self.weights.values())


class DamagedIndexError(Exception):
    pass


class WeightedTerms(fields.FieldType):  # type: ignore[misc]
    """A field whose value is already analysed."""

    def __init__(self) -> None:
        super().__init__(formats.Existence(), None)

    def index(self, value: dict[bytes, float], **_: object) -> Iterator[tuple[bytes, int, float, bytes]]:
        return ((term, 1, weight, b"") for term, weight in value.items())

    def to_bytes(self, value: bytes) -> bytes:
        return value


class StoredSegment:
    """It never changes, and stays readable after its file is replaced."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader
        self._lock = threading.Lock()  # Whoosh's readers seek in one file
        self.name: str = reader.segment().segment_id()
        self.rows: Ints = self._column("row", np.int64)
        self.revisions: Ints = self._column("revision", np.int64)
        self.lengths: Floats = self._column("length", np.float32)
        # Not a bound method, so that a replaced segment is freed at once instead of by the cycle collector.
        lock = self._lock
        self.postings = lru_cache(_CACHED_TERMS)(lambda term: _postings(reader, lock, term))

    def _column(self, name: str, kind: Any) -> Any:
        # Whoosh's own `load` unpacks one number at a time, which a cold hook cannot afford.
        column = self._reader.column_reader(name, translate=False)
        return np.frombuffer(column._dbfile.get(column._basepos, 8 * column._count), ">f8").astype(kind)


class WhooshIndex:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seal = Seal(folder, "*.[st][eo][gc]")  # segments and tables of contents
        self._open: dict[str, StoredSegment] = {}

    def intact(self) -> bool:
        return self._seal.intact()

    def present(self) -> bool:
        return self._seal.present()

    def start_afresh(self) -> None:
        self._seal.start_afresh()
        numbers = {
            name: fields.COLUMN(columns.NumericColumn("d", default=-1)) for name in ("row", "revision", "length")
        }
        index.create_in(self._folder, fields.Schema(terms=WeightedTerms(), **numbers))
        self._seal.renew()

    def segments(self) -> list[StoredSegment]:
        """Writes nothing, so any process may call it."""
        try:
            opened = index.open_dir(self._folder, readonly=True)
            contents = opened._read_toc()
            self._open = {
                segment.segment_id(): self._open.get(segment.segment_id())
                or StoredSegment(SegmentReader(opened.storage, contents.schema, segment))
                for segment in contents.segments
            }
        except Exception as error:  # Whoosh unpickles its files, which can fail in any way
            raise DamagedIndexError from error
        return list(self._open.values())

    def write(self, documents: Iterable[Document], replacing: Sequence[StoredSegment]) -> None:
        """Adds one segment and drops others, in one commit."""
        dropped = {segment.name for segment in replacing}
        writer = index.open_dir(self._folder).writer(codec=W3Codec(blocklimit=SEGMENT_FACTS, compression=0), limitmb=32)
        try:
            for each in documents:
                give_way()
                writer.add_document(terms=each.weights, row=each.row, revision=each.revision, length=each.length)
        except BaseException:
            writer.cancel()
            raise
        writer.commit(mergetype=lambda _, segments: [each for each in segments if each.segment_id() not in dropped])
        self._seal.renew()


def _postings(reader: Any, lock: threading.Lock, term: bytes) -> tuple[Any, Floats]:
    """The documents that hold a term, and its weight in each."""
    try:
        with lock:
            matcher = reader.postings("terms", term)
            matcher._read_data()
            gaps, weights, _ = matcher._data
    except TermNotFound:
        return NO_POSTINGS
    except Exception as error:
        raise DamagedIndexError from error
    # One block holds them all, and numpy decodes it many times quicker than Whoosh. Equal weights are stored once.
    documents = np.cumsum(np.array(gaps, np.uint16), dtype=np.uint16)
    return documents, np.broadcast_to(np.array(weights or 1, np.float32), len(documents))

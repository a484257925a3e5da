"""The keyword strategy: BM25 over Whoosh's postings, and over the facts that Whoosh does not hold yet."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from sqlalchemy import text

from engine.progress import Progress, quietly
from engine.recall.arrays import Floats, Ints, best
from engine.recall.catalog import Catalog
from engine.recall.concepts import concepts
from engine.recall.whoosh_index import (
    NO_POSTINGS,
    SEGMENT_FACTS,
    DamagedIndexError,
    Document,
    StoredSegment,
    WhooshIndex,
)
from engine.store.database import Database
from engine.terms import terms

_ANALYSIS = "3"  # raise it when `terms` or the weights change, and every index is rebuilt
_SATURATION = 1.2
_LENGTH_DISCOUNT = 0.4
_CONTEXT_WEIGHT = 0.5
_CONTEXT_SUBJECT = 0.25
_UNWRITTEN = 200  # facts that may wait in memory for a commit, and that a cold reader then analyses itself
_UNWRITTEN_READ = 5000  # the most that a reader analyses when the index is missing or far behind
_STEP = 256
_WORDS = text("SELECT row, revision, text, reason, context FROM json_each(:rows) JOIN fact ON row = value")


class _UnwrittenSegment:
    def __init__(self, documents: Sequence[Document]) -> None:
        self.rows: Ints = np.array([each.row for each in documents], np.int64)
        self.revisions: Ints = np.array([each.revision for each in documents], np.int64)
        self.lengths: Floats = np.array([each.length for each in documents], np.float32)
        self._postings: dict[bytes, dict[int, float]] = defaultdict(dict)
        for number, document in enumerate(documents):
            for term, weight in document.weights.items():
                self._postings[term][number] = weight

    def postings(self, term: bytes) -> tuple[Any, Floats]:
        if not (found := self._postings.get(term)):
            return NO_POSTINGS
        return np.fromiter(found, np.uint16), np.fromiter(found.values(), np.float32)


@dataclass(frozen=True)
class Matches:
    """Each occurrence of a query's term in a fact."""

    worths: Floats  # of each term: its weight in the query, times its rarity
    terms: Ints
    places: Ints
    values: Floats  # the term's worth, for one occurrence in a fact of average length

    def scores(self, size: int) -> Floats:
        return np.bincount(self.places, self.values, size).astype(np.float32)

    def strongest(self, group_of: Ints, groups: Ints) -> Floats:
        """For each of these groups of facts, each term's highest value in it. Group -1 is empty."""
        lines = np.zeros(len(group_of) + 1, np.int64)
        lines[groups.ravel()] = np.arange(1, groups.size + 1)
        table = np.zeros((groups.size + 1, len(self.worths)), np.float32)
        np.maximum.at(table.ravel(), lines[group_of[self.places]] * len(self.worths) + self.terms, self.values)
        return table[lines[groups]]

    def worthiest(self, count: int) -> "Matches":
        if len(self.worths) <= count:
            return self
        kept = best(self.worths * (np.bincount(self.terms, minlength=len(self.worths)) > 0), count)
        numbers = np.full(len(self.worths), -1)
        numbers[kept] = np.arange(len(kept))
        found = np.flatnonzero(numbers[self.terms] >= 0)
        return Matches(self.worths[kept], numbers[self.terms[found]], self.places[found], self.values[found])


def rarity(holders: Any, size: int) -> Floats:
    """Inverse frequency, scaled so that what one fact alone holds counts 1 in a bank of any size."""
    return np.asarray(np.log((size + 1) / (np.maximum(holders, 1) - 0.5)) / np.log(2 * size + 2), np.float32)


class Keywords:
    """The postings as of one catalog. A document counts only while its fact still has the same revision."""

    def __init__(self, catalog: Catalog, segments: Sequence[StoredSegment | _UnwrittenSegment]) -> None:
        self._size = len(catalog)
        self._segments = [(each, catalog.places(each.rows, each.revisions)) for each in segments]
        lengths = np.full(self._size, np.nan, np.float32)
        for segment, places in self._segments:
            lengths[places[places >= 0]] = segment.lengths[places >= 0]
        self.missing: Ints = np.flatnonzero(np.isnan(lengths))
        average = max(float(np.nanmean(lengths)), 1.0) if len(self.missing) < self._size else 1.0
        self._damping = _SATURATION * (1 - _LENGTH_DISCOUNT + _LENGTH_DISCOUNT * lengths / average)

    def match(self, wanted: dict[bytes, float]) -> Matches:
        parts = [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))]
        for segment, placed in self._segments if wanted else ():
            documents, counts = zip(*map(segment.postings, wanted), strict=True)
            owners = np.repeat(np.arange(len(wanted)), [len(each) for each in documents])
            parts.append((owners, placed[np.concatenate(documents)], np.concatenate(counts)))
        numbers, places, weights = map(np.concatenate, zip(*parts, strict=True))
        if not (live := places >= 0).all():
            numbers, places, weights = numbers[live], places[live], weights[live]
        worths = np.fromiter(wanted.values(), np.float32) * rarity(
            np.bincount(numbers, minlength=len(wanted)), self._size
        )
        strengths = weights * (_SATURATION + 1) / (weights + self._damping[places])
        return Matches(worths, numbers, places, strengths * worths[numbers])


class KeywordIndex:
    def __init__(self, database: Database, bank_id: int) -> None:
        self._database = database
        folder = database.home.indexes(bank_id) / "keywords" / database.digest("keywords", _ANALYSIS)
        self._whoosh = WhooshIndex(folder)
        self._stored: list[StoredSegment] | None = None  # none until the owner has checked the files
        self._damaged = False
        self._unwritten: dict[tuple[int, int], Document] = {}

    def hashed(self, weights: dict[str, float]) -> dict[bytes, float]:
        return {_hash(term, self._database.key): float(weight) for term, weight in weights.items()}

    def read(self, catalog: Catalog, hurried: bool = False) -> Keywords:
        stored = self._stored
        if stored is None and not self._damaged:
            with suppress(DamagedIndexError):
                stored = self._whoosh.segments()
        stored = stored or []
        missing = _newest(catalog, Keywords(catalog, stored).missing)[:_UNWRITTEN_READ]
        wanted = list(zip(catalog.rows[missing].tolist(), catalog.revisions[missing].tolist(), strict=True))
        known = {each: document for each in wanted if (document := self._unwritten.get(each))}
        unknown = [row for row, revision in wanted if (row, revision) not in known]
        analysed = self._documents(unknown[:_UNWRITTEN] if hurried else unknown)
        self._unwritten = known = known | {(each.row, each.revision): each for each in analysed}
        return Keywords(catalog, [*stored, _UnwrittenSegment(list(known.values()))])

    def distrust(self) -> None:
        self._stored, self._damaged = None, True

    def sound(self) -> bool:
        return self._stored is not None and self._whoosh.present()

    def write_some(self, catalog: Catalog, progress: Progress) -> bool:
        """Commits one segment of the newest unwritten facts, if enough of them wait."""
        stored = self.check(catalog)
        missing = _newest(catalog, Keywords(catalog, stored).missing)
        if len(missing) < min(_UNWRITTEN, len(catalog) // 10 + 1):
            return False
        size, merged = len(missing), []
        # Absorbing every segment that is no larger keeps them few, while a fact is rewritten only a few times.
        for segment in sorted(stored, key=lambda each: len(each.rows)):
            if len(segment.rows) <= min(size, SEGMENT_FACTS - size):
                size += len(segment.rows)
                merged.append(segment)
        done = len(catalog) - len(missing)
        self._rewrite(catalog, missing[:SEGMENT_FACTS], merged, lambda stage, *_: progress(stage, done, len(catalog)))
        return True

    def compact(self, catalog: Catalog) -> None:
        for segment in self.check(catalog):
            if (catalog.places(segment.rows, segment.revisions) < 0).any():
                self._rewrite(catalog, np.empty(0, np.int64), [segment], quietly)

    def check(self, catalog: Catalog) -> list[StoredSegment]:
        """The stored segments, of which there are none after damage."""
        if self._stored is not None and self._whoosh.present():
            return self._stored
        self._damaged = False
        with suppress(DamagedIndexError):
            # An index that is ahead of the store was made before the database was restored from a backup.
            if self._whoosh.intact():
                stored = self._whoosh.segments()
                if all(each.revisions.max() <= catalog.revision for each in stored):
                    self._stored = stored
                    return stored
        self._whoosh.start_afresh()
        self._stored = []
        return self._stored

    def _rewrite(self, catalog: Catalog, new: Ints, merged: Sequence[StoredSegment], progress: Progress) -> None:
        places = np.concatenate([new, *(catalog.places(each.rows, each.revisions) for each in merged)])
        places = places[places >= 0]
        revisions = dict(zip(catalog.rows[places].tolist(), catalog.revisions[places].tolist(), strict=True))
        # A fact that changed after the catalog was read waits for the next one, or it would be written twice.
        known = {
            row: document for row, revision in revisions.items() if (document := self._unwritten.get((row, revision)))
        }
        analysed = self._documents([row for row in revisions if row not in known], progress)
        current = (each for each in analysed if each.revision == revisions[each.row])
        self._whoosh.write(chain(known.values(), current), merged)
        self._stored = self._whoosh.segments()

    def _documents(self, rows: Sequence[int], progress: Progress = quietly) -> Iterator[Document]:
        for start in range(0, len(rows), _STEP):
            progress("Indexing keywords", start, len(rows))
            with self._database.reading() as connection:
                facts = connection.execute(_WORDS, {"rows": json.dumps(rows[start : start + _STEP])}).all()
            for row, revision, words, reason, context in facts:
                weights = dict.fromkeys(terms(context), _CONTEXT_WEIGHT) | Counter(terms(f"{words} {reason or ''}"))
                subjects = dict.fromkeys(concepts(f"{reason or ''} {context}"), _CONTEXT_SUBJECT)
                weights |= subjects | dict.fromkeys(concepts(words), 1.0)
                yield Document(row, revision, self.hashed(weights))


@lru_cache(50_000)
def _hash(term: str, key: bytes) -> bytes:
    return hashlib.blake2b(term.encode(), key=key, digest_size=8).digest()


def _newest(catalog: Catalog, places: Ints) -> Ints:
    return places[np.argsort(-catalog.said_at[places], kind="stable")]

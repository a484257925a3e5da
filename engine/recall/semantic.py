"""The semantic strategy: the cached vectors in memory, a byte to a dimension."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from engine.recall.arrays import Floats, Ints, Mask, dots, unit
from engine.recall.catalog import Catalog
from engine.recall.encoder import Encoder
from engine.recall.routines import Routines, routines_of
from engine.recall.vectors import read_blobs, unpack

_READ = 8192
_BLOCK = 512  # rows widened to floats at a time, which then stay in the processor's cache
_SAMPLE = 256
_FEW = 8
HEAD_START = 1.25  # the scorer favours decisions, rules and lessons, so more of them must be proposed


@dataclass(frozen=True, eq=False)
class Vectors:
    """One model's vectors as of one catalog. Later versions append to the same `codes`, past the rows that it uses."""

    model: str
    lineage: object = field(default_factory=object)  # shared by the versions in which a slot means the same
    catalog: Catalog = field(default_factory=Catalog)
    slots: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # where each fact's vector is, or -1
    codes: NDArray[np.int8] = field(default_factory=lambda: np.empty((0, 0), np.int8))
    scales: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # these make the codes unit vectors

    @cached_property
    def present(self) -> Mask:
        return np.asarray(self.slots >= 0)

    @cached_property
    def embedded(self) -> Ints:
        return np.flatnonzero(self.present)

    def updated(self, connection: Connection, catalog: Catalog) -> "Vectors":
        vectors = self if catalog is self.catalog else self._moved_to(catalog)
        lacking = catalog.rows[~vectors.present].tolist()
        for start in range(0, len(lacking), _READ):
            vectors = vectors.extended(read_blobs(connection, lacking[start : start + _READ], self.model))
        return vectors

    def extended(self, blobs: dict[int, bytes]) -> "Vectors":
        places = self.catalog.places(np.array(list(blobs), np.int64))
        if not (places >= 0).any():
            return self
        added = unpack(list(blobs.values()))
        used, codes, slots = len(self.scales), self.codes, self.slots.copy()
        if used + len(added) > len(codes):
            codes = np.empty((max(used + len(added), len(self.catalog)) * 5 // 4, added.shape[1]), np.int8)
            codes[:used] = self.codes[:used].reshape(used, added.shape[1])
        codes[used : used + len(added)] = added
        slots[places[places >= 0]] = used + np.flatnonzero(places >= 0)
        scales = np.concatenate([self.scales, 1 / np.linalg.norm(added.astype(np.float32), axis=1)])
        return replace(self, slots=slots, codes=codes, scales=scales)

    def at(self, slots: Ints) -> Floats:
        return np.asarray(self.codes[slots] * self.scales[slots, None], np.float32)

    def lengths(self, places: Ints) -> Floats:
        """What makes these facts' codes the vectors that are searched by inner product."""
        return self.scales[self.slots[places]] * np.where(self.catalog.notes[places], 1, HEAD_START).astype(np.float32)

    def nearest(self, places: Ints, queries: Floats, count: int) -> Ints:
        """The exact search, for what Chroma does not hold or cannot answer now."""
        if len(places) <= count:
            return places
        slots = self.slots[places]
        cosines = np.empty((len(slots), len(queries)), np.float32)
        for start in range(0, len(slots), _BLOCK):
            block = self.codes.take(slots[start : start + _BLOCK], axis=0).astype(np.float32)
            cosines[start : start + _BLOCK] = dots(block, queries)
        return places[np.argpartition(cosines * self.lengths(places)[:, None], -count, axis=0)[-count:].ravel()]

    def newer_than(self, older: "Vectors") -> Ints:
        return self.embedded[:0] if older is self else np.flatnonzero(self.slots >= len(older.scales))

    def _moved_to(self, catalog: Catalog) -> "Vectors":
        places = catalog.places(self.catalog.rows, self.catalog.revisions)
        slots = np.full(len(catalog), -1)
        slots[places[places >= 0]] = self.slots[places >= 0]
        return replace(self, catalog=catalog, slots=slots)


@dataclass(frozen=True)
class Nearness:
    """For some facts, by the passage of the query that suits each best. NaN where a fact has no vector yet."""

    above_chance: Floats  # in standard deviations of the query's cosine with the bank's facts
    above_routine: Floats  # see `relevance`
    centred: Floats  # their vectors, to compare them with each other


class Meaning:
    """A query's passages as vectors."""

    def __init__(self, vectors: Vectors, encoder: Encoder, passages: list[list[int]]) -> None:
        self._vectors = vectors
        self._routines = routines_of(encoder)
        self.queries = encoder.embed_tokens(passages)
        self._centre, self._sample = _centred_sample(vectors, self._routines)
        shared = unit(self._centre[None])
        self.probes = unit(self.queries - dots(self.queries, shared) * shared)  # what the indexes are searched with

    def nearness(self, places: Ints) -> Nearness:
        present = self._vectors.present[places]
        vectors = np.full((len(places), self.queries.shape[1]), np.nan, np.float32)
        vectors[present] = self._vectors.at(self._vectors.slots[places[present]])
        centred, queries = unit(vectors - self._centre), unit(self.queries - self._centre)
        chance = dots(self._sample, queries)
        mean = chance.sum(axis=0) / (len(chance) + _FEW)
        squares = ((chance - mean) ** 2).sum(axis=0) + _FEW * self._routines.centred_spread**2
        above_chance = (dots(centred, queries) - mean) / np.sqrt(squares / (len(chance) + _FEW))
        above_routine = (dots(vectors, self.queries) - self._routines.nearness(self.queries)) / self._routines.spread
        return Nearness(above_chance.max(axis=1), above_routine.max(axis=1), centred)


@lru_cache(maxsize=1)
def _centred_sample(vectors: Vectors, routines: Routines) -> tuple[Floats, Floats]:
    """The bank's centre, and facts from all over it. How close those are to a query is what chance looks like.

    What all facts share tells none apart, so cosines are taken from the centre. A few facts say little about the
    centre or the spread, so both start from those of the routine prompts.
    """
    sample = vectors.at(vectors.slots[vectors.embedded[:: len(vectors.embedded) // _SAMPLE + 1]])
    centre = (sample.sum(axis=0) + _FEW * routines.centre) / (len(sample) + _FEW)
    return centre, unit(sample - centre)

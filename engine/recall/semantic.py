"""The semantic strategy: the cached vectors in memory, a byte to a dimension."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from engine.recall.arrays import Floats, Ints, Mask
from engine.recall.catalog import Catalog
from engine.recall.encoder import Encoder
from engine.recall.relevance import routine_level
from engine.recall.vectors import read_blobs, unpack

_READ = 8192
_BLOCK = 512  # rows widened to floats at a time, which then stay in the processor's cache
_SAMPLE = 256
_FEW = 8
CONTEXT = 0.55  # how much a fact's context counts against its own words


@dataclass(frozen=True)
class Vectors:
    """One model's vectors as of one catalog. Later versions append to the same `codes`, past the rows that it uses."""

    model: str
    lineage: object = field(default_factory=object)  # shared by the versions in which a slot means the same
    catalog: Catalog = field(default_factory=Catalog)
    slots: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))  # of each fact's text and context, or -1
    codes: NDArray[np.int8] = field(default_factory=lambda: np.empty((0, 0), np.int8))
    scales: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # these make the codes unit vectors

    @cached_property
    def present(self) -> Mask:
        return np.asarray(self.slots[:, 0] >= 0)

    @cached_property
    def embedded(self) -> Ints:
        return np.flatnonzero(self.present)

    @cached_property
    def sample(self) -> Floats:
        """Facts from all over the bank. How close they are to a query is what chance looks like."""
        return self.at(self.slots[self.embedded[:: len(self.embedded) // _SAMPLE + 1], 0])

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
        added, texts, contexts = unpack(list(blobs.values()))
        used, codes, slots = len(self.scales), self.codes, self.slots.copy()
        if used + len(added) > len(codes):
            codes = np.empty((max(used + len(added), len(self.catalog)) * 3 // 2, added.shape[1]), np.int8)
            codes[:used] = self.codes[:used].reshape(used, added.shape[1])
        codes[used : used + len(added)] = added
        slots[places[places >= 0]] = used + np.column_stack([texts, contexts])[places >= 0]
        scales = np.concatenate([self.scales, 1 / np.linalg.norm(added.astype(np.float32), axis=1)])
        return replace(self, slots=slots, codes=codes, scales=scales)

    def at(self, slots: Ints) -> Floats:
        return np.asarray(self.codes[slots] * self.scales[slots, None], np.float32)

    def cosines(self, places: Ints, queries: Floats) -> tuple[Floats, Floats]:
        """Of these facts' texts and of their contexts, with a column for each query."""
        slots = self.slots[places]
        texts = self._cosines(slots[:, 0], queries)
        contexts, own = texts.copy(), slots[:, 1] != slots[:, 0]
        contexts[own] = self._cosines(slots[own, 1], queries)
        return texts, contexts

    def nearest(self, places: Ints, queries: Floats, count: int) -> Ints:
        """The exact search, for what Chroma does not hold or cannot answer now."""
        if len(places) <= count:
            return places
        closeness = np.maximum(*self.cosines(places, queries))
        return places[np.argpartition(closeness, -count, axis=0)[-count:].ravel()]

    def newer_than(self, older: "Vectors") -> Ints:
        return self.embedded[:0] if older is self else np.flatnonzero(self.slots[:, 0] >= len(older.scales))

    def _cosines(self, slots: Ints, queries: Floats) -> Floats:
        # Not `@`: BLAS would wake its threads, which spin on the cores that the model needs.
        cosines = np.empty((len(slots), len(queries)), np.float32)
        for start in range(0, len(slots), _BLOCK):
            block = self.codes.take(slots[start : start + _BLOCK], axis=0).astype(np.float32)
            cosines[start : start + _BLOCK] = np.einsum("fd,qd->fq", block, queries)
        return cosines * self.scales[slots, None]

    def _moved_to(self, catalog: Catalog) -> "Vectors":
        places = catalog.places(self.catalog.rows, self.catalog.revisions)
        slots = np.full((len(catalog), 2), -1)
        slots[places[places >= 0]] = self.slots[places >= 0]
        return replace(self, catalog=catalog, slots=slots)


@dataclass(frozen=True)
class Nearness:
    """For some facts, by the passage of the query that suits each best. NaN where a fact has no vector yet."""

    above_chance: Floats  # in standard deviations of the query's cosine with the bank's facts
    above_routine: Floats  # see `relevance`


class Meaning:
    """A query's passages as vectors."""

    def __init__(self, vectors: Vectors, encoder: Encoder, passages: Sequence[str]) -> None:
        self._vectors = vectors
        self._encoder = encoder
        self.queries = encoder.embed(passages)

    def nearness(self, places: Ints) -> Nearness:
        routine, usual_spread = routine_level(self._encoder, self.queries)
        chance = np.einsum("fd,qd->fq", self._vectors.sample, self.queries)
        mean = chance.mean(axis=0)
        # A few facts say little about the spread, so it starts from the model's usual one.
        spread = np.sqrt((((chance - mean) ** 2).sum(axis=0) + _FEW * usual_spread**2) / (len(chance) + _FEW))
        present = self._vectors.present[places]
        texts, contexts = self._vectors.cosines(places[present], self.queries)
        cosines = np.full((len(places), len(self.queries)), np.nan, np.float32)
        cosines[present] = (1 - CONTEXT) * texts + CONTEXT * contexts
        return Nearness(((cosines - mean) / spread).max(axis=1), ((cosines - routine) / usual_spread).max(axis=1))

"""Prompts that need no memory: thanks, chores and general questions. They show what a model makes of any text."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from engine.recall.arrays import Floats, dots, unit
from engine.recall.encoder import Encoder
from engine.terms import content_words

_NEAREST = 3


class Routines:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._prompts = Path(__file__).with_name("routine_prompts.txt").read_text(encoding="utf-8").splitlines()
        self.vectors = encoder.embed(self._prompts)
        self.centre: Floats = self.vectors.mean(axis=0)
        self.spread = _spread(self.vectors)
        self.centred_spread = _spread(unit(self.vectors - self.centre))

    @cached_property
    def any_word(self) -> Floats:
        """What the vectors of all single words have in common."""
        return np.asarray(self._encoder.embed(content_words(" ".join(self._prompts))).mean(axis=0))

    def nearness(self, queries: Floats) -> Floats:
        """Each query's cosine with the routine prompts nearest to it."""
        return np.asarray(np.sort(dots(queries, self.vectors))[:, -_NEAREST:].mean(axis=1))


@lru_cache(maxsize=1)
def routines_of(encoder: Encoder) -> Routines:
    return Routines(encoder)


def _spread(vectors: Floats) -> float:
    return float(dots(vectors, vectors)[np.triu_indices(len(vectors), 1)].std())

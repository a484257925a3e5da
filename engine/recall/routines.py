"""Prompts that need no memory: thanks, chores and general questions. They show what a model makes of any text."""

import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from engine.atomic import replacing
from engine.recall.arrays import Floats, dots, unit
from engine.recall.encoder import Encoder
from engine.terms import content_words

_NEAREST = 3


class Routines:
    def __init__(self, encoder: Encoder) -> None:
        prompts = Path(__file__).with_name("routine_prompts.txt").read_text(encoding="utf-8")
        vectors = _vectors(encoder, prompts)
        self.vectors, self.any_word = vectors[:-1], vectors[-1]
        self.centre: Floats = self.vectors.mean(axis=0)
        self.spread = _spread(self.vectors)
        self.centred_spread = _spread(unit(self.vectors - self.centre))

    def nearness(self, queries: Floats) -> Floats:
        """Each query's cosine with the routine prompts nearest to it."""
        return np.asarray(np.sort(dots(queries, self.vectors))[:, -_NEAREST:].mean(axis=1))


@lru_cache(maxsize=1)
def routines_of(encoder: Encoder) -> Routines:
    return Routines(encoder)


def _vectors(encoder: Encoder, prompts: str) -> Floats:
    """Each prompt's, then what those of all single words have in common. They are kept beside the model."""
    path = encoder.folder / f"routines-{zlib.crc32(prompts.encode()):08x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    vectors = np.vstack([encoder.embed(prompts.splitlines()), encoder.embed(content_words(prompts)).mean(axis=0)])
    with suppress(OSError), replacing(path) as draft, draft.open("wb") as file:
        np.save(file, vectors)
    return vectors


def _spread(vectors: Floats) -> float:
    return float(dots(vectors, vectors)[np.triu_indices(len(vectors), 1)].std())

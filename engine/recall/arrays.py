"""The arrays that recall passes around. A place is a fact's index in a `Catalog`."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def best(scores: Floats, count: int) -> Ints:
    """Where the highest positive scores are, in no order."""
    found = np.flatnonzero(scores > 0)
    return found if len(found) <= count else found[np.argpartition(scores[found], -count)[-count:]]


def locate(ordered: Ints, wanted: Ints) -> Ints:
    """The index of each wanted value among sorted ones, or -1."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    found = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[found] == wanted, found, -1)


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


def dots(rows: Floats, columns: Floats) -> Floats:
    # Not `@`: BLAS would wake its threads, which spin on the cores that the model needs.
    return np.asarray(np.einsum("rd,cd->rc", rows, columns))

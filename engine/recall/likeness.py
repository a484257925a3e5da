"""Finds the facts that are about the same thing, from their cached vectors."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func
from sqlmodel import col, select

from engine.recall.vectors import read_vectors
from engine.store.facts import among
from engine.store.tables import VectorRow

_NEIGHBOURS = 3
_ROWS_AT_ONCE = 256
_DOUBT = 5  # the mean of a few facts is mostly those facts, so it is shrunk as if there were this many more


class ClosePair(NamedTuple):
    older: Any
    newer: Any
    subject: float  # the cosine of their words and surroundings, less what all the facts have in common
    wording: float  # the plain cosine of their words


def close_pairs(connection: Connection, facts: Sequence[Any], floor: float) -> list[ClosePair]:
    """Each of these rows with the few before it whose subject is closest and above `floor`. The closest pair first."""
    import numpy as np

    by_row = {fact.row: fact for fact in sorted(facts, key=lambda fact: (fact.said_at, fact.row))}
    # Just after a change of model there are vectors of two, which cannot be compared.
    models = select(VectorRow.model).where(among(VectorRow.fact_row, by_row)).group_by(col(VectorRow.model))
    model = connection.scalar(models.order_by(func.count().desc()).limit(1))
    rows, words, contexts = read_vectors(connection, list(by_row), model)
    subjects = 2 * words + contexts
    subjects -= subjects.sum(axis=0) / (len(rows) + _DOUBT)
    subjects /= np.linalg.norm(subjects, axis=1, keepdims=True)
    pairs = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        block = subjects[start : start + _ROWS_AT_ONCE] @ subjects[: start + _ROWS_AT_ONCE].T
        for newer, cosines in enumerate(block, start):
            close = np.flatnonzero(cosines[:newer] >= floor)
            for older in close[np.argsort(-cosines[close])[:_NEIGHBOURS]]:
                wording = float(words[older] @ words[newer])
                pairs.append(ClosePair(by_row[rows[older]], by_row[rows[newer]], float(cosines[older]), wording))
    return sorted(pairs, key=lambda pair: -pair.subject)

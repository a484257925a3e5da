"""Runs the four strategies on one query."""

from concurrent.futures import Executor

import numpy as np

from engine.recall.arrays import Floats, Ints, Mask
from engine.recall.chroma_index import ChromaIndex
from engine.recall.encoder import Encoder
from engine.recall.keyword import KeywordIndex
from engine.recall.question import read_question
from engine.recall.scorer import Findings, Ranking, rank
from engine.recall.semantic import Closeness, Vectors
from engine.recall.snapshot import Snapshot
from engine.recall.temporal import timeliness
from engine.values import Query

_PROPOSALS = 60  # from each strategy, beyond the query's limit


def search(
    snapshot: Snapshot,
    query: Query,
    allowed: Mask | None,
    encoder: Encoder | None,
    keywords: KeywordIndex,
    chroma: ChromaIndex | None,
    pool: Executor,
) -> Ranking:
    question, count = read_question(query.text), _PROPOSALS + query.limit
    wanted, vectors = query.strategies, snapshot.vectors
    embedding = None
    if encoder and vectors and len(vectors.embedded):
        # The model releases the GIL, so the other three strategies run while it works.
        embedding = pool.submit(encoder.embed, question.passages)
    matches = snapshot.keywords.match(keywords.hashed(question.terms)) if "keyword" in wanted else None
    named = snapshot.graph.search(" \n".join(question.passages)) if "graph" in wanted else None
    timely = timeliness(snapshot.catalog, question.periods) if "temporal" in wanted and question.periods else None
    closeness, nearest = None, np.empty(0, np.int64)
    if embedding and vectors:
        queries = embedding.result()
        closeness = Closeness(vectors, queries)
        nearest = _nearest(vectors, chroma, queries, allowed, count)
        if timely is not None:
            within = (timely > 0.5) & vectors.present & (True if allowed is None else allowed)
            nearest = np.concatenate([nearest, vectors.nearest(np.flatnonzero(within), queries, count // 2)])
    return rank(snapshot, Findings(closeness, nearest, matches, named, timely), allowed, count)


def _nearest(vectors: Vectors, chroma: ChromaIndex | None, queries: Floats, allowed: Mask | None, count: int) -> Ints:
    # Chroma knows nothing to filter by, and its nearest might all be filtered out.
    if allowed is not None:
        return vectors.nearest(np.flatnonzero(allowed & vectors.present), queries, count)
    if not (answer := chroma and chroma.follows(vectors) and chroma.nearest(queries, count)):
        return vectors.nearest(vectors.embedded, queries, count)
    rows, searched = answer
    places = vectors.catalog.places(rows)
    return np.concatenate([places[places >= 0], vectors.nearest(vectors.newer_than(searched), queries, count)])

"""Runs the four strategies on one query."""

from concurrent.futures import Executor

import numpy as np

from engine.recall.arrays import Floats, Ints, Mask
from engine.recall.chroma_index import ChromaIndex
from engine.recall.encoder import Encoder
from engine.recall.keyword import KeywordIndex
from engine.recall.question import read_question
from engine.recall.scorer import TIME, Leads, Ranking, rank, weigh_leads
from engine.recall.semantic import Meaning, Vectors
from engine.recall.snapshot import Snapshot
from engine.recall.temporal import timeliness
from engine.values import Query

_EXACT_FACTS = 4096  # up to here, comparing every vector is quicker than asking Chroma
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
    catalog, vectors, wanted = snapshot.catalog, snapshot.vectors, query.strategies

    def find_leads() -> Leads:
        matches = snapshot.keywords.match(keywords.hashed(question.terms)) if "keyword" in wanted else None
        named = snapshot.graph.search("\n".join(question.passages)) if "graph" in wanted else None
        timely = timeliness(catalog, question.periods) if "temporal" in wanted and question.periods else None
        return weigh_leads(catalog, matches, named, timely, allowed, count)

    if not (encoder and vectors and len(vectors.embedded)):
        return rank(catalog, question, find_leads(), None, np.empty(0, np.int64))
    tokens = encoder.tokens(question.passages)  # first: it lets go of the GIL, and would have to win it back
    # The model and Chroma release the GIL, so the other three strategies run meanwhile.
    finding = pool.submit(find_leads)
    meaning = Meaning(vectors, encoder, tokens)
    nearest = _nearest(vectors, chroma, meaning.probes, allowed, count)
    leads = finding.result()
    if "temporal" in leads.shares:
        within = (leads.shares["temporal"] > TIME / 2) & vectors.present & (True if allowed is None else allowed)
        nearest = np.concatenate([nearest, vectors.nearest(np.flatnonzero(within), meaning.probes, count // 2)])
    return rank(catalog, question, leads, meaning, nearest)


def _nearest(vectors: Vectors, chroma: ChromaIndex | None, queries: Floats, allowed: Mask | None, count: int) -> Ints:
    # Chroma knows nothing to filter by, so past a narrow filter none of its nearest might be left.
    worthwhile = len(vectors.embedded) > _EXACT_FACTS and (allowed is None or allowed.mean() > 0.5)
    usable = chroma and worthwhile and chroma.follows(vectors)
    if not (answer := chroma and usable and chroma.nearest(queries, count)):
        searchable = vectors.embedded if allowed is None else np.flatnonzero(allowed & vectors.present)
        return vectors.nearest(searchable, queries, count)
    rows, searched = answer
    places = vectors.catalog.places(rows)
    places = np.concatenate([places[places >= 0], vectors.nearest(vectors.newer_than(searched), queries, count)])
    return places if allowed is None else places[allowed[places]]

"""Turns a ranking into hits. Each is read from SQLite now, so an index that trails cannot show what has gone."""

from bisect import insort
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from sqlalchemy import Connection

from engine.recall.arrays import Mask
from engine.recall.asking import repeats
from engine.recall.catalog import Catalog
from engine.recall.scorer import Ranking
from engine.store.database import fetch
from engine.store.facts import facts_by_row
from engine.values import Fact, Hit, Query

SUCCESSION = "replaces"  # the share that lifts a decision above the one that it replaced
_PAST = -3.0
_REPEAT = 0.7  # of its score
_SKIPPED = 10  # facts too long for what is left of the budget, beyond the limit, before giving up
_BYTES_PER_TOKEN = 3.5  # between English at about four and Japanese at about three

_SUCCESSORS = """
    WITH RECURSIVE later(row, successor) AS (
        SELECT NULL, :successor
        UNION SELECT fact.row, superseded_by FROM later JOIN fact ON fact.bank_id = :bank AND fact.id = successor
    )
    SELECT row FROM later WHERE row IS NOT NULL
"""


def read_hits(
    connection: Connection, bank_id: int, query: Query, ranking: Ranking, catalog: Catalog, allowed: Mask | None
) -> list[Hit]:
    hits: list[Hit] = []
    budget = float("inf") if query.max_tokens is None else query.max_tokens
    left_out: set[str | None] = set()
    for hit in _Reader(connection, bank_id, query, ranking, catalog, allowed).hits():
        cost = len(f"{hit.fact.text} {hit.fact.reason or ''}".encode()) / _BYTES_PER_TOKEN
        if cost > budget or hit.fact.superseded_by in left_out:
            left_out.add(hit.fact.id)
        else:
            hits.append(hit)
            budget -= cost
        if query.limit in (len(hits), len(left_out) - _SKIPPED):
            break
    return hits


class _Reader:
    def __init__(
        self,
        connection: Connection,
        bank_id: int,
        query: Query,
        ranking: Ranking,
        catalog: Catalog,
        allowed: Mask | None,
    ) -> None:
        self._connection = connection
        self._bank_id = bank_id
        self._query = query
        self._ranking = ranking
        self._catalog = catalog
        self._allowed = allowed
        self._rows: list[int] = catalog.rows[ranking.places].tolist()

    def hits(self) -> Iterator[Hit]:
        """A replaced decision gives its place to the current one. It follows further down, as does an old request."""
        shown: set[str] = set()
        waiting: list[Hit] = []
        for hit in self._ranked():
            while waiting and waiting[0].score >= hit.score:
                yield waiting.pop(0)
            for each in [*self._successors(hit), hit] if hit.fact.id not in shown else []:
                if each.fact.id in shown:
                    continue
                shown.add(each.fact.id)
                if lowered := self._lowered(each):
                    insort(waiting, lowered, key=lambda other: -other.score)
                else:
                    yield each
        yield from waiting

    def _lowered(self, hit: Hit) -> Hit | None:
        if hit.fact.superseded_by:
            return replace(hit, score=hit.score + _PAST, shares=hit.shares | {"replaced": _PAST})
        if repeats(hit.fact, set(self._ranking.question.terms)):
            loss = -_REPEAT * max(hit.score, 0)
            return replace(hit, score=hit.score + loss, relevance=0.0, shares=hit.shares | {"repeat": loss})
        return None

    def _ranked(self) -> Iterator[Hit]:
        page = self._query.limit + 3  # a few more, since some will be lowered
        for start in range(0, len(self._rows), page):
            for row, fact in facts_by_row(self._connection, self._rows[start : start + page]).items():
                yield self._hit(row, fact)

    def _successors(self, replaced: Hit) -> Iterator[Hit]:
        """The current decision first. Each answers the query as well as the one that it replaced."""
        if not replaced.fact.superseded_by:
            return
        chain = {"bank": self._bank_id, "successor": replaced.fact.superseded_by}
        rows = [row for (row,) in fetch(self._connection, _SUCCESSORS, chain)][::-1]
        if self._allowed is not None:
            places = self._catalog.places(np.array(rows, np.int64))
            rows = list(compress(rows, (places >= 0) & self._allowed[places]))
        for row, fact in facts_by_row(self._connection, rows[: self._query.limit]).items():
            own = self._hit(row, fact)
            shares = own.shares | {SUCCESSION: replaced.score - own.score}
            yield replace(own, score=replaced.score, relevance=max(own.relevance, replaced.relevance), shares=shares)

    def _hit(self, row: int, fact: Fact) -> Hit:
        if row not in self._rows:
            return Hit(fact, 0.0, 0.0, {}, {})
        at = self._rows.index(row)
        shares = {name: share for name, each in self._ranking.shares.items() if (share := float(each[at]))}
        ranks = {strategy: rank for strategy, each in self._ranking.ranks.items() if (rank := int(each[at]))}
        return Hit(fact, sum(shares.values()), float(self._ranking.relevance[at]), ranks, shares)

"""The one scorer. The strategies propose facts, and each is then judged by all of them."""

from dataclasses import dataclass

import numpy as np

from engine.recall.arrays import Floats, Ints, Mask, best
from engine.recall.graph import Named
from engine.recall.keyword import Matches
from engine.recall.relevance import relevance
from engine.recall.snapshot import Snapshot
from engine.values import Strategy


@dataclass(frozen=True)
class Findings:
    """What each strategy made of a query. None where it is switched off or has nothing to go on."""

    queries: Floats | None
    nearest: Ints
    matches: Matches | None
    named: Named | None
    timeliness: Floats | None


@dataclass(frozen=True)
class Ranking:
    """The best first."""

    places: Ints
    shares: dict[str, Floats]
    relevance: Floats
    ranks: dict[Strategy, Ints]  # 0 where the strategy did not find it


def rank(snapshot: Snapshot, findings: Findings, allowed: Mask | None, count: int) -> Ranking:
    catalog, dialogue = snapshot.catalog, snapshot.catalog.dialogue
    size = len(catalog)
    dense: dict[Strategy, Floats] = {}
    if findings.matches:
        dense["keyword"] = 2 * findings.matches.scores(size)
    if findings.named:
        dense["graph"] = findings.named.mentions + findings.named.subjects
    if findings.timeliness is not None:
        dense["temporal"] = 2 * findings.timeliness
    total = sum(dense.values(), np.zeros(size, np.float32))
    places = np.union1d(findings.nearest, best(total if allowed is None else total * allowed, count))
    shares = {name: scores[places] for name, scores in dense.items()}
    cosines = np.zeros(len(places), np.float32)
    if findings.queries is not None and (vectors := snapshot.vectors):
        chance, _ = vectors.cosines(vectors.sample, findings.queries)
        has = vectors.present[places]
        found = np.maximum(*vectors.cosines(places[has], findings.queries))
        cosines[has] = found.max(axis=1)
        shares["semantic"] = np.zeros(len(places), np.float32)
        shares["semantic"][has] = ((found - chance.mean(axis=0)) / 0.05).max(axis=1)
    order = np.argsort(-sum(shares.values(), np.zeros(len(places))))
    ranks = {name: np.where(each > 0, np.argsort(np.argsort(-each)) + 1, 0)[order] for name, each in shares.items()}
    return Ranking(
        places[order], {name: each[order] for name, each in shares.items()}, relevance(cosines)[order], ranks
    )

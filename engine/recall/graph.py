"""The graph strategy: the facts that name what a query names, or something that a decision has tied to it."""

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from engine.recall.arrays import Floats, Ints
from engine.recall.catalog import Catalog, Difference
from engine.recall.keyword import rarity
from engine.retain.entities import entity_key, find_entities

if TYPE_CHECKING:
    import networkx as nx

_RELATED_PER_FACT = 6  # the first few names of a decision are related to each other; a long list relates nothing
_NEIGHBOURS = 8
_NEIGHBOUR_WEIGHT = 0.3
_WORD = re.compile(r"[A-Za-z][\w.-]*\w", re.ASCII)


class Relations:
    """A bank's entities, numbered, and joined by the decisions, rules and lessons that name them together."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._changes: Counter[tuple[int, int]] = Counter()
        self._lock = threading.Lock()

    def number(self, name: str) -> int:
        return self.numbers.setdefault(entity_key(name), len(self.numbers))

    def count(self, entities: list[int], change: int) -> None:
        with self._lock:
            for pair in combinations(sorted(entities[:_RELATED_PER_FACT]), 2):
                self._changes[pair] += change

    def catch_up(self) -> None:
        with self._lock:
            for pair, change in self._changes.items():
                if shared := self._graph.get_edge_data(*pair, {"facts": 0})["facts"] + change:
                    self._graph.add_edge(*pair, facts=shared)
                elif change:
                    self._graph.remove_edge(*pair)
            self._changes.clear()

    def neighbours(self, entity: int) -> list[tuple[int, int]]:
        self.catch_up()
        with self._lock:
            edges = Counter({other: edge["facts"] for other, edge in self._graph.adj.get(entity, {}).items()})
        return edges.most_common(_NEIGHBOURS)

    @cached_property
    def _graph(self) -> "nx.Graph[int]":
        import networkx as nx  # a cold hook is spared this unless its prompt names an entity

        return nx.Graph()


@dataclass(frozen=True)
class Named:
    """For each fact."""

    mentions: Floats  # how rare the names are that it shares with the query, or that are a step from those
    subjects: Floats  # 1 if the first thing that it names is one that the query names


@dataclass(frozen=True)
class Graph:
    """Every mention of an entity as of one catalog, each fact's together and in order."""

    catalog: Catalog = field(default_factory=Catalog)
    relations: Relations = field(default_factory=Relations)
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    entities: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def updated(self, catalog: Catalog, difference: Difference) -> "Graph":
        outdated = np.isin(self.rows, difference.outdated)
        rows, entities = self.rows[outdated], self.entities[outdated]
        relating = ~self.catalog.notes[self.catalog.places(rows)]
        for named in np.split(entities[relating], np.flatnonzero(np.diff(rows[relating])) + 1):
            self.relations.count(named.tolist(), -1)
        lists = json.loads(f"[{','.join(difference.entities)}]")
        numbers = {name: self.relations.number(name) for name in dict.fromkeys(name for each in lists for name in each)}
        added = [list(dict.fromkeys([numbers[name] for name in each])) for each in lists]
        for index in np.flatnonzero(~difference.facts["note"]):
            self.relations.count(added[index], 1)
        return Graph(
            catalog,
            self.relations,
            np.concatenate(
                [self.rows[~outdated], np.repeat(difference.facts["row"], [len(each) for each in added] or 0)]
            ),
            np.concatenate([self.entities[~outdated], np.array([one for each in added for one in each], np.int64)]),
        )

    def search(self, query: str) -> Named:
        mentions, subjects = np.zeros((2, len(self.catalog)), np.float32)
        # People type a known name in lower case, where nothing else marks it as one.
        keys = {entity_key(name) for name in (*find_entities(query), *_WORD.findall(query))}
        named = sorted(self.relations.numbers[key] for key in keys if key in self.relations.numbers)
        for entity in named:
            places, leads = self._naming(entity)
            weight = rarity(len(places), len(self.catalog))
            mentions[places] += weight
            subjects[places[leads]] = 1
            for neighbour, shared in self.relations.neighbours(entity) if len(named) <= _NEIGHBOURS else ():
                others, _ = self._naming(neighbour)
                if neighbour not in named and len(others) and len(places):
                    mentions[others] += _NEIGHBOUR_WEIGHT * weight * shared / np.sqrt(len(places) * len(others))
        return Named(mentions, subjects)

    def _naming(self, entity: int) -> tuple[Ints, np.ndarray]:
        starts, places, leads = self._by_entity
        span = slice(*starts[entity : entity + 2]) if entity + 1 < len(starts) else slice(0)
        return places[span], leads[span]

    @cached_property
    def _by_entity(self) -> tuple[Ints, Ints, np.ndarray]:
        order = np.argsort(self.entities, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(self.entities))])
        return starts, self.catalog.places(self.rows)[order], (np.diff(self.rows, prepend=-1) != 0)[order]

"""Everything that a query is answered from, as of one revision."""

from dataclasses import dataclass, field

from engine.recall.catalog import Catalog
from engine.recall.graph import Graph
from engine.recall.keyword import Keywords
from engine.recall.semantic import Vectors


@dataclass(frozen=True)
class Snapshot:
    catalog: Catalog = field(default_factory=Catalog)
    keywords: Keywords = field(default_factory=lambda: Keywords(Catalog(), []))
    graph: Graph = field(default_factory=Graph)
    vectors: Vectors | None = None

"""The plain values that front ends get from a bank. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Kind = Literal["decision", "rule", "lesson", "note"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Role = Literal["user", "agent"]
Strategy = Literal["semantic", "keyword", "graph", "temporal"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
MAX_QUERY_CHARACTERS = 1_000_000


@dataclass(frozen=True, slots=True)
class Source:
    agent: str
    session: str
    turns: tuple[str, ...]  # uuids, the main one first


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    kind: Kind
    text: str
    reason: str | None
    author: Role
    said_at: float
    entities: tuple[str, ...]
    superseded_by: str | None
    edited: bool
    muted: bool
    source: Source


@dataclass(frozen=True, slots=True)
class FactFilter:
    words: str = ""
    kinds: tuple[Kind, ...] = ()
    agent: str | None = None
    session: str | None = None
    since: float | None = None
    until: float | None = None


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    limit: int = 10
    max_tokens: int | None = None
    filter: FactFilter = field(default_factory=FactFilter)
    strategies: tuple[Strategy, ...] = STRATEGIES


@dataclass(frozen=True, slots=True)
class Hit:
    fact: Fact
    score: float
    relevance: float  # 0 to 1, comparable between queries
    ranks: dict[Strategy, int]  # from 1, for each strategy that found it
    shares: dict[str, float]  # the named parts that add up to the score


@dataclass(frozen=True, slots=True)
class Recalled:
    hits: list[Hit]
    notices: list[str]  # what was left out and why, such as a missing model


@dataclass(frozen=True, slots=True)
class Answer:
    text: str  # "[1]" in it cites `facts[0]`
    facts: list[Fact]
    known: bool = True  # false when the bank holds nothing on the subject
    by: str = "offline"  # or the model or server that wrote it
    searches: list[str] = field(default_factory=list)  # what the model recalled beyond the question
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Entity:
    name: str
    facts: int


@dataclass(frozen=True, slots=True)
class Neighbourhood:
    entity: Entity
    neighbours: list[Entity]  # `facts` counts those shared with `entity`
    facts: list[Fact]  # current decisions first


@dataclass(frozen=True, slots=True)
class ShownTurn:
    uuid: str
    role: Role
    said_at: float
    sentences: tuple[str, ...]
    cited: tuple[int, ...]  # the sentences that the fact came from


@dataclass(frozen=True, slots=True)
class Detail:
    fact: Fact
    timeline: list[Fact]  # the chain of decisions that it belongs to, oldest first
    history: list[tuple[float, str]]
    turns: list[ShownTurn]


@dataclass(frozen=True, slots=True)
class BankSummary:
    name: str
    followed: bool
    facts: int
    transcripts: int
    folders: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ConversationSummary:
    agent: str
    session: str
    last_said_at: float
    facts: int
    opening: str


@dataclass(frozen=True, slots=True)
class Work:
    bank_id: int
    stage: str
    done: int
    total: int


@dataclass(frozen=True, slots=True)
class HolderState:
    pid: int
    followed: list[int]
    work: Work | None
    problems: list[str]


@dataclass(frozen=True, slots=True)
class Status:
    bank: str
    synced: bool
    watching: bool
    facts: int
    damaged_lines: int = 0
    unknown_records: int = 0
    problems: list[str] = field(default_factory=list)


def fields_of(value: Any) -> dict[str, Any]:
    """`dataclasses.asdict` copies every value deeply, which takes a tenth of a recall's time."""
    return {name: getattr(value, name) for name in value.__slots__}


def fact_as_data(fact: Fact) -> dict[str, Any]:
    return {**fields_of(fact), "source": fields_of(fact.source)}

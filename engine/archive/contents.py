"""A bank apart from any database: what an export writes and an import reads. The annotations validate a file."""

from dataclasses import dataclass, field
from typing import Annotated, TypeVar

from pydantic import Field

from engine.sources.turn import Via
from engine.values import Kind, Role

FOLDER = "hindsight-tui"  # our own entries in an archive, which a server passes over
VERSION = 1

Item = TypeVar("Item")
Many = Annotated[list[Item], Field(fail_fast=True)]  # or millions of bad items would each make an error
Moment = Annotated[float, Field(ge=0, lt=253_402_300_800)]  # before the year 10000
Count = Annotated[int, Field(ge=0, lt=2**31)]
Key = Annotated[str, Field(pattern=r"^[^\n]+$", max_length=500)]
FactId = Annotated[str, Field(pattern=r"^[0-9a-f]{1,64}$")]
Label = Annotated[str, Field(pattern=r"^[\w -]{1,40}$")]


@dataclass(slots=True, repr=False)  # no repr: the text may not be screened yet
class KeptTurn:
    uuid: Key
    digest: Key
    position: Count
    exchange: Count
    role: Role
    via: Via
    said_at: Moment
    sentences: Many[str]
    paths: Many[str] = field(default_factory=list)
    extraction: Count = 0


@dataclass(slots=True, repr=False)
class KeptFact:
    id: FactId
    turn: Key
    kind: Kind
    text: str
    author: Role
    said_at: Moment
    spans: Many[tuple[Key, Key, Count, bool]]  # the telling's main turn, the turn, the sentence, and if it is a reason
    reason: str | None = None
    context: str = ""
    entities: Many[str] = field(default_factory=list)
    superseded_by: FactId | None = None
    pinned: bool = False
    edited: bool = False
    muted: bool = False
    by_llm: bool = False
    history: Many[tuple[Moment, Label]] = field(default_factory=list)


@dataclass(slots=True, repr=False)
class KeptConversation:
    agent: Label
    session: str
    turns: Many[KeptTurn] = field(default_factory=list)
    facts: Many[KeptFact] = field(default_factory=list)  # those whose main turn is here
    forked_from: Key | None = None


@dataclass(slots=True, repr=False)
class Overlay:
    """What belongs to the bank as a whole."""

    origin: str  # tells whether the keyed hashes were made with this database's key
    policy: str | None = None  # as Hindsight's memory_defense JSON
    tombstones: Many[Key] = field(default_factory=list)
    deleted: Many[FactId] = field(default_factory=list)
    links: Many[tuple[FactId, FactId, bool]] = field(default_factory=list)
    verdicts: Many[tuple[FactId, FactId, bool | None]] = field(default_factory=list)  # an LLM's, on the same question


@dataclass(slots=True, repr=False)
class Contents:
    bank: str
    overlay: Overlay
    conversations: list[KeptConversation]
    left_out: list[str] = field(default_factory=list)  # what the archive held that a bank here has no place for

    @property
    def facts(self) -> list[KeptFact]:
        return [fact for conversation in self.conversations for fact in conversation.facts]

    @property
    def turns(self) -> list[KeptTurn]:
        return [turn for conversation in self.conversations for turn in conversation.turns]

"""The plain values that reflecting gives a front end."""

import re
from dataclasses import dataclass, field
from typing import Literal, Protocol, get_args, runtime_checkable

from engine.values import Fact

# `rows[1]` is code, not a citation.
CITATION = re.compile(r"(?<![A-Za-z0-9_])\[(\d{1,3})\]")
InsightKind = Literal["conflict", "duplicate", "connection"]
Action = Literal["merge", "supersede", "delete-older", "delete-newer", "dismiss"]
ACTIONS: tuple[Action, ...] = get_args(Action)
DONE: dict[Action, str] = {
    "merge": "Merged into one fact.",
    "supersede": "The newer fact now replaces the older.",
    "delete-older": "Deleted the older fact.",
    "delete-newer": "Deleted the newer fact.",
    "dismiss": "Dismissed.",
}


@dataclass(frozen=True, slots=True)
class Answer:
    text: str  # "[1]" in it cites `facts[0]`
    facts: list[Fact]
    known: bool = True  # false when the bank holds nothing on the subject
    by: str = "offline"  # or the model or server that wrote it
    searches: list[str] = field(default_factory=list)  # what the model recalled beyond the question
    notices: list[str] = field(default_factory=list)


@runtime_checkable
class Reflecting(Protocol):
    """A bank that answers for itself, as one on a server does."""

    def reflect(self, question: str) -> Answer: ...


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    facts: list[Fact]  # rules, then decisions, then lessons, each newest first


@dataclass(frozen=True, slots=True)
class Insight:
    id: str
    kind: InsightKind
    older: Fact
    newer: Fact
    why: str


@dataclass(frozen=True, slots=True)
class Review:
    insights: list[Insight]  # conflicts, then duplicates, then connections
    notices: list[str]

"""The plain values that reflecting gives a front end."""

import re
from dataclasses import dataclass
from typing import Literal, Protocol, get_args, runtime_checkable

from engine.values import Answer, Fact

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

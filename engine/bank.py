"""What a front end can ask of a bank, whether it is on this machine or on a server."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from engine.progress import Progress, quietly
from engine.values import (
    ConversationSummary,
    Detail,
    Entity,
    Fact,
    FactFilter,
    Kind,
    Neighbourhood,
    Query,
    Recalled,
    Role,
    Status,
)


class FactList(Protocol):
    """The facts that matched at one moment, newest first, read a page at a time."""

    @property
    def lead(self) -> int:
        """How many at the start are there for being the latest decisions."""

    def __len__(self) -> int: ...

    def page(self, start: int, count: int) -> list[Fact | None]:
        """None stands for a fact that has gone since."""

    def index_of(self, fact_id: str) -> int | None: ...


@dataclass(frozen=True, repr=False)
class Change:
    undo: Callable[[], None]
    others: int = 0  # facts that repeated the erased words and lost them too
    notice: str = ""  # what this bank could not erase


class Bank(Protocol):
    """Any method may block, and raises a HindsightError for what this bank cannot do."""

    @property
    def name(self) -> str: ...

    def status(self) -> Status: ...

    def revision(self) -> int:
        """Cheap, and differs after any change to the facts."""

    def facts(self, wanted: FactFilter, lead: int = 0) -> FactList:
        """With `lead`, up to that many of the latest current decisions and rules come first."""

    def detail(self, fact_id: str) -> Detail: ...

    def conversations(self) -> list[ConversationSummary]: ...

    def recall(self, query: Query, progress: Progress = quietly) -> Recalled: ...

    def entities(self, words: str = "", limit: int = 200) -> list[Entity]: ...

    def neighbourhood(self, name: str) -> Neighbourhood: ...

    def retain(self, text: str, reason: str | None = None, kind: Kind | None = None, by: Role = "user") -> Fact | None:
        """None when the bank makes its own facts from the text."""

    def add_document(self, title: str, content: str, by: Role = "user") -> None: ...

    def edit(
        self,
        fact_id: str,
        text: str | None = None,
        reason: str | None = None,
        kind: Kind | None = None,
        by: Role = "user",
    ) -> Change: ...

    def delete(self, fact_ids: Sequence[str]) -> Change: ...

    def link(self, one: str, other: str, linked: bool) -> None: ...

    def mute(self, fact_id: str, muted: bool) -> None: ...

    def delete_conversation(self, session: str) -> None: ...

    def delete_bank(self) -> None: ...

"""What every view shares: the open bank, and the changes that can be undone."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

from textual.message import Message

from engine.bank import Bank, Change
from engine.local_bank import LocalBank
from engine.memory import Memory
from engine.values import Work

if TYPE_CHECKING:
    from engine.remote.bank import RemoteBank


@dataclass(repr=False)
class Workspace:
    memory: Memory
    bank: Bank
    undoable: list[tuple[str, Change]] = field(default_factory=list)  # each with its bank's name
    catching_up: bool = True  # until the bank is known to have been read to its end
    work: Work | None = None  # a long job that a view runs, shown in the top bar

    @property
    def local(self) -> LocalBank | None:
        return self.bank if isinstance(self.bank, LocalBank) else None

    @property
    def remote(self) -> "RemoteBank | None":
        return None if self.local else cast("RemoteBank", self.bank)

    def keep_undo(self, change: Change) -> None:
        self.undoable.append((self.bank.name, change))

    def progress(self, stage: str, done: int, total: int) -> None:
        """A `Progress` for such a job, which sets `work` back to None when it ends."""
        self.work = Work(0, stage, done, total)


class BankChanged(Message):
    """A view changed what is stored, so everything on screen should be read again."""


@dataclass
class JumpRequested(Message):
    """Asks for another view, opened on a subject such as a fact's id or an entity."""

    view: str
    subject: str

"""Keeps the followed banks watched, and tells the app when anything that it shows has changed."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from textual.message import Message

from engine.bank import Bank
from engine.errors import CancelledError, HolderSilentError, describe
from engine.sources.tail import stamp_of
from engine.values import BankSummary, Status, Work
from hindsight_tui.workspace import Workspace

_BEAT_SECONDS = 0.25
_SURVEY_SECONDS = 10  # counting every bank and looking for repositories costs more than a beat
_SURVEY_SHARE = 0.1  # of the time, at most, while facts pour in


@dataclass(frozen=True, repr=False)
class Reading:
    bank: Bank
    revision: int = -1
    traffic: int = 0  # differs after anything else that a view shows has happened, such as an injection or a leak
    work: Work | None = None
    behind: frozenset[str] = frozenset()  # the names of banks that are being indexed
    unseen_leaks: int = 0
    destination: str = ""  # where text goes
    status: Status | None = None
    banks: tuple[BankSummary, ...] = ()
    failure: str | None = None

    @property
    def catching_up(self) -> bool:
        return not self.failure and not (self.status and self.status.synced)

    @property
    def contents(self) -> object:
        """Differs whenever a view should read the bank again."""
        return self.revision, self.traffic, self.behind, self.catching_up

    @property
    def problems(self) -> set[str]:
        return {*filter(None, [self.failure]), *(self.status.problems if self.status else ())}


@dataclass
class PulseRead(Message):
    reading: Reading


class Pulse:
    def __init__(self, workspace: Workspace, post: Callable[[Message], object]) -> None:
        self._workspace = workspace
        self._post = post
        self._stopped = threading.Event()
        self._reading = Reading(workspace.bank)
        self._survey_at = self._quiet_until = 0.0
        self._stamp: list[str] = []
        self._changed_lately = False
        self._names: dict[int, str] = {}
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        if self._thread.ident is None:
            self._thread.start()

    def hurry(self) -> None:
        self._survey_at = self._quiet_until = 0

    def stop(self) -> None:
        self._stopped.set()

    def _run(self) -> None:
        while not self._stopped.is_set():
            try:
                reading = self._read()
            except CancelledError:
                return
            except Exception as error:
                reading = replace(self._reading, bank=self._workspace.bank, work=None, failure=describe(error))
            if reading != self._reading:
                self._reading = reading
                self._post(PulseRead(reading))
            self._stopped.wait(_BEAT_SECONDS)

    def _read(self) -> Reading:
        workspace, last, now = self._workspace, self._reading, time.monotonic()
        memory, bank, local = workspace.memory, workspace.bank, workspace.local
        reading = replace(last, bank=bank, revision=last.revision if local else bank.revision(), failure=None)
        stamp, self._stamp = self._stamp, [_stamp(path) for path in (memory.database.log, memory.home.settings)]
        # A commit shows a moment after its log is written, so look once more after a change.
        if stamp != self._stamp or self._changed_lately or bank is not last.bank or now >= self._survey_at:
            reading = self._with_changes(reading)
        self._changed_lately = stamp != self._stamp
        # The open bank first, since banks are caught up in this order.
        followed = sorted(self._names, key=lambda each: not local or each != local.id)
        try:
            # Not at first: the banks are listed before the indexes' libraries are loaded.
            work = memory.service.follow(followed).work if last.status else None
        except HolderSilentError as error:
            work, reading = None, replace(reading, failure=str(error))
        reading = replace(reading, work=workspace.work or work)
        moved = (reading.revision, reading.behind, bool(reading.work)) != (last.revision, last.behind, bool(last.work))
        if moved or (local and last.status and not (last.status.watching and last.status.synced)):
            self._survey_at = 0
        if bank is not last.bank or now >= max(self._survey_at, self._quiet_until):
            started = time.monotonic()
            self._survey_at = started + _SURVEY_SECONDS
            reading = replace(reading, status=bank.status(), banks=tuple(memory.registry.summaries()))
            self._quiet_until = started + (time.monotonic() - started) / _SURVEY_SHARE
        return reading

    def _with_changes(self, reading: Reading) -> Reading:
        from engine.service.backlog import banks_behind

        memory, local = self._workspace.memory, self._workspace.local
        self._names = memory.registry.names(followed_only=True)
        return replace(
            reading,
            revision=reading.bank.revision(),
            behind=frozenset(self._names[each] for each in banks_behind(memory.database) if each in self._names),
            traffic=local.latest_event() if local else 0,
            unseen_leaks=self._unseen_leaks(),
            destination=self._destination(),
        )

    def _unseen_leaks(self) -> int:
        from engine.defense.desk import Defense

        return Defense(bank.database, bank.id, bank.service).unseen() if (bank := self._workspace.local) else 0

    def _destination(self) -> str:
        from engine.llm import provider
        from engine.remote import sharing

        memory, local = self._workspace.memory, self._workspace.local
        server = sharing.destination(memory.database, local.id) if local else "remote bank"
        model = provider.destination(memory.home)
        return " · ".join(filter(None, [server, None if server and model == provider.LOCAL_ONLY else model]))


def _stamp(path: Path) -> str:
    try:
        return stamp_of(path.stat())
    except OSError:
        return ""

"""The holder's background work: reading transcripts as they grow, then settling their banks."""

import threading
import time
from collections.abc import Callable, Collection
from functools import partial

from engine.banks.registry import Registry
from engine.errors import CancelledError, describe
from engine.home import Roots
from engine.retain.sync import Sync
from engine.service.backlog import banks_behind
from engine.service.keeper import Keeper
from engine.sources.turn import Transcript
from engine.sources.watcher import Watcher
from engine.store.database import Database
from engine.values import Work

_INTEREST_SECONDS = 6  # a client renews its interest every second or so, so a dead one is soon forgotten
_SWEEP_SECONDS = 20  # for commits, settings and failures, which raise no file event
_POLL_SECONDS = 2  # when the system has no watches left
_BURST_SECONDS = 0.02


class Follower:
    def __init__(self, database: Database, keeper: Keeper, stopping: threading.Event) -> None:
        self._database = database
        self._keeper = keeper
        self._stopping = stopping
        self._registry = Registry(database)
        self._lock = threading.Lock()
        self._interests: dict[tuple[Roots, int], float] = {}
        self._unsettled: dict[int, None] = {}  # a set that keeps its order
        self._attempted: dict[int, int] = {}
        self._swept_at = 0.0
        self._work: dict[str, Work] = {}
        self._problems: dict[tuple[str, int], str] = {}
        self._to_read, self._to_settle = threading.Event(), threading.Event()
        self._watcher = Watcher(self._to_read.set)
        self._threads = [
            threading.Thread(target=self._repeat, args=loop, daemon=True)
            for loop in ((self._to_read, self._read), (self._to_settle, self._settle))
        ]
        for thread in self._threads:
            thread.start()

    def follow(self, roots: Roots, bank_ids: Collection[int]) -> None:
        now = time.monotonic()
        with self._lock:
            new = [bank_id for bank_id in bank_ids if (roots, bank_id) not in self._interests]
            self._interests |= {(roots, bank_id): now + _INTEREST_SECONDS for bank_id in bank_ids}
            self._interests = {interest: end for interest, end in self._interests.items() if end > now}
            pause = _SWEEP_SECONDS if self._watcher.cover(roots) else _POLL_SECONDS
            if new or now - self._swept_at > pause:
                self._swept_at = now
                self._to_read.set()
                if self._problems or self._keeper.model.problem:
                    new = list(bank_ids)
        behind = banks_behind(self._database)
        for bank_id in bank_ids:
            if bank_id in new or behind.get(bank_id, 0) > self._attempted.get(bank_id, 0):
                self._attempted[bank_id] = behind.get(bank_id, 0)
                self.settle_soon(bank_id)

    def settle_soon(self, bank_id: int) -> None:
        self._unsettled[bank_id] = None
        self._to_settle.set()

    def followed(self) -> set[int]:
        now = time.monotonic()
        return {bank_id for (_, bank_id), end in list(self._interests.items()) if end > now}

    def work(self) -> Work | None:
        return self._work.get("read") or self._work.get("settle")

    def problems(self) -> list[str]:
        return sorted(set(self._problems.values()))

    def close(self, seconds: float) -> bool:
        """Call it once `stopping` is set. False means that a step is still running."""
        self._watcher.close()
        self._to_read.set()
        self._to_settle.set()
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._threads)

    def _repeat(self, wanted: threading.Event, step: Callable[[], None]) -> None:
        while wanted.wait() and not self._stopping.wait(_BURST_SECONDS):
            wanted.clear()
            self._attempt("start", 0, step)

    def _attempt(self, job: str, bank_id: int, step: Callable[[], object]) -> None:
        """One bank's failure is shown, and does not stop the others."""
        try:
            step()
            self._problems.pop((job, bank_id), None)
        except CancelledError:
            pass
        except Exception as error:
            self._problems[job, bank_id] = describe(error)
        finally:
            self._work.pop(job, None)

    def _read(self) -> None:
        interests = list(self._interests)
        followed = self._registry.names(followed_only=True)
        for roots in {roots for roots, _ in interests}:
            transcripts = self._registry.transcripts(roots)
            for bank_id in [bank_id for wanted, bank_id in interests if wanted == roots and bank_id in followed]:
                sync = Sync(self._database, self._database.home._replace(roots=roots), bank_id)
                self._attempt("read", bank_id, partial(self._read_bank, sync, bank_id, transcripts.get(bank_id, [])))

    def _read_bank(self, sync: Sync, bank_id: int, transcripts: list[Transcript]) -> None:
        progress = partial(self._report, "read", bank_id)
        if sync.run(transcripts, progress):
            self._keeper.index_keywords(bank_id, progress)
            self.settle_soon(bank_id)

    def _settle(self) -> None:
        while self._unsettled and not self._stopping.is_set():
            del self._unsettled[bank_id := next(iter(self._unsettled.copy()))]
            progress = partial(self._report, "settle", bank_id)
            self._attempt("settle", bank_id, partial(self._keeper.settle, bank_id, progress))

    def _report(self, job: str, bank_id: int, stage: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise CancelledError
        self._work[job] = Work(bank_id, stage, done, total)

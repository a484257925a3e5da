"""The holder's background work: reading transcripts as they grow, settling their banks, then the errands."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path

from engine.banks.registry import Registry
from engine.errors import CancelledError, describe
from engine.home import Roots
from engine.llm.background import extract_in_background
from engine.remote.sharing import push_while_watching
from engine.service.backlog import banks_behind
from engine.service.keeper import Keeper
from engine.service.worker import Worker
from engine.sources.tail import stamp_of
from engine.sources.turn import Transcript
from engine.sources.watcher import Watcher
from engine.store.database import Database
from engine.sync import Sync
from engine.values import Work

_INTEREST_SECONDS = 6  # a client renews its interest every second or so, so a dead one is soon forgotten
_SWEEP_SECONDS = 20  # for commits, settings and failures, which raise no file event
_POLL_SECONDS = 2  # when the system has no watches left
_EVERYTHING, _SWEEP = "/everything", "/sweep"  # among the names of changed folders, which hold no slash


class Follower:
    def __init__(self, database: Database, keeper: Keeper, stopping: threading.Event) -> None:
        self._database = database
        self._keeper = keeper
        self._stopping = stopping
        self._registry = Registry(database)
        self._lock = threading.Lock()
        self._interests: dict[tuple[Roots, int], float] = {}
        self._attempted: dict[int, int] = {}
        self._swept_at = 0.0
        self._settings: dict[Roots, list[str]] = {}
        self._work: dict[str, Work] = {}
        self._problems: dict[tuple[str, int], str] = {}
        self._reader: Worker[str] = Worker(lambda names: self._attempt("find", 0, partial(self._read, names)), stopping)
        self._settler: Worker[int] = Worker(partial(self._for_each, "settle", self._settle), stopping)
        self._embedder: Worker[int] = Worker(self._embed_ahead, stopping)
        # Apart, because these wait for the network.
        self._errands: Worker[int] = Worker(partial(self._for_each, "errand", self._run_errands), stopping)
        self._watcher = Watcher(lambda path: self._reader.ask(*(Path(path).parts if path else [_EVERYTHING])))

    def follow(self, roots: Roots, bank_ids: Collection[int]) -> None:
        now = time.monotonic()
        with self._lock:
            new = [bank_id for bank_id in bank_ids if (roots, bank_id) not in self._interests]
            self._interests |= {(roots, bank_id): now + _INTEREST_SECONDS for bank_id in bank_ids}
            self._interests = {interest: end for interest, end in self._interests.items() if end > now}
            covered = self._watcher.cover(roots)
            if new or now - self._swept_at > (_SWEEP_SECONDS if covered else _POLL_SECONDS):
                self._swept_at = now
                self._reader.ask(_EVERYTHING if new or self._problems or not covered else _SWEEP)
                self._errands.ask(*self.followed())
                if self._problems or self._keeper.model.problem:
                    new = list(bank_ids)
        behind = banks_behind(self._database)
        for bank_id in bank_ids:
            if bank_id in new or behind.get(bank_id, 0) > self._attempted.get(bank_id, 0):
                self._attempted[bank_id] = behind.get(bank_id, 0)
                self.settle_soon(bank_id)

    def settle_soon(self, bank_id: int) -> None:
        self._settler.ask(bank_id)

    def embed_soon(self, bank_id: int) -> None:
        self._embedder.ask(bank_id)

    def followed(self) -> set[int]:
        now = time.monotonic()
        return {bank_id for (_, bank_id), end in list(self._interests.items()) if end > now}

    def work(self) -> Work | None:
        return self._work.get("read") or self._work.get("settle") or self._work.get("errand")

    def problems(self) -> list[str]:
        return sorted(set(self._problems.values()))

    def close(self, seconds: float) -> bool:
        """Call it once `stopping` is set. False means that a step which writes the indexes is still running."""
        self._watcher.close()
        deadline = time.monotonic() + seconds
        ended = [worker.join(deadline) for worker in (self._reader, self._settler, self._embedder, self._errands)]
        return all(ended[:2])

    def _for_each(self, job: str, step: Callable[[int], None], bank_ids: list[int]) -> None:
        for bank_id in bank_ids:
            self._attempt(job, bank_id, partial(step, bank_id))

    def _attempt(self, job: str, bank_id: int, step: Callable[[], object]) -> None:
        """One bank's failure is shown, and does not stop the others."""
        try:
            if not self._stopping.is_set():
                step()
                self._problems.pop((job, bank_id), None)
        except CancelledError:
            pass
        except Exception as error:
            self._problems[job, bank_id] = describe(error)
        finally:
            self._work.pop(job, None)

    def _read(self, names: list[str]) -> None:
        """Reads the banks that have a transcript in a folder of one of these names."""
        changed, followed = set(names), self._registry.names(followed_only=True)
        interests = [interest for interest in list(self._interests) if interest[1] in followed]
        for roots in {roots for roots, _ in interests}:
            home = self._database.home._replace(roots=roots)
            syncs = {bank: Sync(self._database, home, bank) for wanted, bank in interests if wanted == roots}
            everything = self._settings_changed(roots) or _EVERYTHING in changed
            due = {bank for bank, sync in syncs.items() if everything or (_SWEEP in changed and sync.has_new_commits())}
            if not due and changed == {_SWEEP}:
                continue
            transcripts = self._registry.transcripts(roots)
            for bank_id, sync in syncs.items():
                own = transcripts.get(bank_id, [])
                if bank_id in due or any(each.path.parent.name in changed for each in own):
                    self._attempt("read", bank_id, partial(self._read_bank, sync, bank_id, own))

    def _settings_changed(self, roots: Roots) -> bool:
        stamps = []
        for path in (self._database.home.settings, roots.plugin):
            with suppress(OSError):
                stamps.append(stamp_of(path.stat()))
        known, self._settings[roots] = self._settings.get(roots), stamps
        return known != stamps

    def _read_bank(self, sync: Sync, bank_id: int, transcripts: list[Transcript]) -> None:
        progress = partial(self._report, "read", bank_id)
        if sync.run(transcripts, progress, self.embed_soon):
            self._keeper.index_keywords(bank_id, progress)
            self.settle_soon(bank_id)

    def _embed_ahead(self, bank_ids: list[int]) -> None:
        for bank_id in bank_ids:
            with suppress(Exception):  # the settling that follows will meet the same failure, and show it
                self._keeper.embed_ahead(bank_id, self._heed_stopping)

    def _settle(self, bank_id: int) -> None:
        self._keeper.settle(bank_id, partial(self._report, "settle", bank_id))
        if bank_id in self.followed():
            self._keeper.warm(bank_id)
            self._errands.ask(bank_id)

    def _run_errands(self, bank_id: int) -> None:
        """Each does nothing unless the user has switched it on."""
        progress = partial(self._report, "errand", bank_id)
        push_while_watching(self._database, bank_id, progress)
        if extract_in_background(self._database, bank_id, progress):
            self.settle_soon(bank_id)

    def _report(self, job: str, bank_id: int, stage: str, done: int, total: int) -> None:
        self._heed_stopping()
        self._work[job] = Work(bank_id, stage, done, total)

    def _heed_stopping(self, *_step: object) -> None:
        if self._stopping.is_set():
            raise CancelledError

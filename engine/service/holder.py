"""What a process does while it holds the lease, for itself and for those who ask over the socket."""

import os
import threading
from dataclasses import asdict
from typing import Any

from engine.errors import CancelledError
from engine.inject.prompts import PromptDesk
from engine.pacing import urgently
from engine.progress import Progress
from engine.service.backlog import QUICK_BACKLOG, backlog, banks_behind
from engine.service.follower import Follower
from engine.service.keeper import Keeper
from engine.service.lease import Lease
from engine.service.messages import prompt_from, query_from, recalled_as_data, roots_from
from engine.service.model_slot import ModelSlot, model_name
from engine.service.server import Server
from engine.store.database import Database
from engine.sync import sync_conversation
from engine.values import HolderState, Query, Recalled


class Holder:
    def __init__(self, database: Database, lease: Lease, model: ModelSlot) -> None:
        self._database = database
        self._lease = lease
        self._stopping = threading.Event()
        self._requests = 0
        self._idle = threading.Condition()
        self._keeper = Keeper(database, model)
        self._follower = Follower(database, self._keeper, self._stopping)
        self._prompts = PromptDesk(database, self._recall_at_once)
        self._server = Server(database.home, self.handle)

    def handle(self, operation: str, arguments: dict[str, Any], report: Progress) -> Any:
        def progress(stage: str, done: int, total: int) -> None:
            if self._stopping.is_set():
                raise CancelledError
            report(stage, done, total)

        with self._idle:
            if self._stopping.is_set():
                raise CancelledError
            self._requests += 1
        try:
            return getattr(self, f"_on_{operation}")(progress, **arguments)
        finally:
            with self._idle:
                self._requests -= 1
                self._idle.notify_all()

    def close(self, seconds: float) -> bool:
        """If a step will not stop in time the lease stays until the process ends: two writers would corrupt Chroma."""
        self._stopping.set()
        self._server.close()
        stopped = self._follower.close(seconds)
        with self._idle:
            stopped &= self._idle.wait_for(lambda: not self._requests, seconds)
        self._prompts.close()
        if stopped:
            self._keeper.close()
            self._lease.release()
        return stopped

    def _on_state(self, progress: Progress) -> dict[str, Any]:
        problems = [*self._follower.problems(), *filter(None, [self._keeper.model.problem])]
        return asdict(HolderState(os.getpid(), sorted(self._follower.followed()), self._follower.work(), problems))

    def _on_follow(self, progress: Progress, roots: list[str], banks: list[int]) -> dict[str, Any]:
        self._follower.follow(roots_from(roots), banks)
        return self._on_state(progress)

    def _on_wake(self, progress: Progress, bank: int) -> None:
        self._follower.settle_soon(bank)

    def _on_embed(self, progress: Progress, bank: int) -> None:
        self._follower.embed_soon(bank)

    def _on_settle(self, progress: Progress, bank: int) -> str | None:
        self._keeper.settle(bank, progress, insist=True)
        return self._keeper.model.problem

    def _on_compact(self, progress: Progress, bank: int) -> None:
        self._keeper.compact(bank)

    def _on_recall(self, progress: Progress, bank: int, query: dict[str, Any]) -> dict[str, Any]:
        return recalled_as_data(self._recall(bank, query_from(query), progress))

    def _on_prompt(self, progress: Progress, request: dict[str, Any]) -> dict[str, Any]:
        reply: dict[str, Any] = {}
        with urgently():
            self._prompts.answer(prompt_from(request), reply)
        return reply

    def _on_store(self, progress: Progress, request: dict[str, Any]) -> None:
        """Not left to the follower: a headless agent ends, and this process with it, as soon as its hook returns."""
        prompt = prompt_from(request)
        if bank := sync_conversation(self._database, self._database.home._replace(roots=prompt.roots), prompt.session):
            self._follower.settle_soon(bank)

    def _recall_at_once(self, bank: int, query: Query) -> Recalled:
        """For the hook, which cannot wait for a download or an import."""
        if bank in banks_behind(self._database) or not self._keeper.is_open(bank):
            self._keeper.refresh(bank)
            self._follower.settle_soon(bank)
        return self._keeper.recall(bank, query)

    def _recall(self, bank: int, query: Query, progress: Progress) -> Recalled:
        behind = bank in banks_behind(self._database)
        if behind or not self._keeper.is_open(bank):
            followed = bank in self._follower.followed()
            self._keeper.index_keywords(bank, progress, wait=not followed)
            if behind and not followed:
                if backlog(self._database, bank, model_name(self._database.home)) <= QUICK_BACKLOG:
                    self._keeper.settle(bank, progress)
                else:
                    self._follower.settle_soon(bank)
        with urgently():
            return self._keeper.recall(bank, query)

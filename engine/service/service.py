"""A process's way to the indexes: its own if it holds the lease or can take it, else the holder's."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from engine.errors import CancelledError, HindsightError, HolderSilentError
from engine.progress import Progress, quietly
from engine.service import wire
from engine.service.lease import Lease
from engine.service.messages import recalled_from, state_from
from engine.service.model_slot import ModelSlot
from engine.store.database import Database
from engine.values import HolderState, Query, Recalled

if TYPE_CHECKING:
    from engine.recall.index import BankIndex
    from engine.service.holder import Holder

CLOSING_SECONDS = 30.0
_GLANCE_SECONDS = 1.0
_SILENCE_REMEMBERED_SECONDS = 30


class Service:
    def __init__(self, database: Database, model: ModelSlot) -> None:
        self._model = model
        self._database = database
        self._home = database.home
        self._holder: Holder | None = None
        self._changing = threading.RLock()
        self._closed = False
        self._silence: tuple[float, str] = (0, "")
        self._cold_indexes: dict[int, BankIndex] = {}

    def recall(self, bank_id: int, query: Query, progress: Progress = quietly) -> Recalled:
        if time.monotonic() >= self._silence[0]:
            try:
                return recalled_from(self._ask("recall", progress, bank=bank_id, query=asdict(query)))
            except HolderSilentError as error:
                self._silence = time.monotonic() + _SILENCE_REMEMBERED_SECONDS, str(error)
        recalled = self.recall_cold(bank_id, query)
        return replace(recalled, notices=[*recalled.notices, self._silence[1]])

    def recall_cold(self, bank_id: int, query: Query) -> Recalled:
        """Needs no lease: it never opens Chroma, writes an index or downloads."""
        from engine.recall.index import BankIndex

        if bank_id not in self._cold_indexes:
            self._cold_indexes[bank_id] = BankIndex(self._database, bank_id, owner=False)
        return self._cold_indexes[bank_id].recall(query, self._model.ready())

    def prepare(self) -> None:
        """Takes the lease if it is free, and starts loading the model."""
        self._hold(warm=True)

    def embed_ahead(self, bank_id: int) -> None:
        """For a caller that will `settle` later, and has more to read first. Another holder is left to its own pace."""
        if holder := self._holder:
            holder.handle("embed", {"bank": bank_id}, quietly)

    def settle(self, bank_id: int, progress: Progress = quietly) -> str | None:
        """Waits until the bank is fully indexed. Returns why there are no vectors, if there are none."""
        from engine.service.backlog import is_settled

        return None if is_settled(self._database, bank_id) else self._ask("settle", progress, bank=bank_id)

    def compact(self, bank_id: int) -> None:
        """Waits until the indexes hold no trace of erased words."""
        if self._home.indexes(bank_id).exists():
            self._ask("compact", quietly, bank=bank_id)

    def follow(self, bank_ids: Collection[int]) -> HolderState:
        """Call it every second or so for as long as these banks should be watched."""
        roots = [str(root) for root in self._home.roots]
        return state_from(self._ask("follow", quietly, roots=roots, banks=list(bank_ids)))

    def wake(self, bank_id: int) -> None:
        """Tells the holder, if there is one, that the bank has changed."""
        with suppress(HindsightError):
            self._glance("wake", bank=bank_id)

    def holder_state(self) -> HolderState | None:
        return state_from(state) if (state := self._glance("state")) else None

    @contextmanager
    def released(self) -> Iterator[None]:
        """For suspending the process, since a lock cannot be taken from one that is stopped."""
        with self._changing:
            while self._holder and not self._holder.close(CLOSING_SECONDS):
                pass
            self._holder = None
            yield

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        with self._changing:
            self._closed = True
            if self._holder and self._holder.close(seconds):
                self._holder = None

    def _glance(self, operation: str, **arguments: Any) -> Any:
        """Asks without ever taking the lease."""
        if holder := self._holder:
            return holder.handle(operation, arguments, quietly)
        with suppress(wire.NoHolderError):
            return wire.call(self._home, operation, arguments, timeout=_GLANCE_SECONDS)
        return None

    def _ask(self, operation: str, progress: Progress, **arguments: Any) -> Any:
        patience = int(wire.SILENT_SECONDS / 0.05)
        for _ in range(patience):
            if holder := self._hold(warm=operation != "compact"):
                return holder.handle(operation, arguments, progress)
            with suppress(wire.NoHolderError):
                return wire.call(self._home, operation, arguments, progress)
            time.sleep(0.05)  # the holder is starting or leaving
        raise HolderSilentError(f"{wire.holder_name(self._home)} is not listening; resume or stop it")

    def _hold(self, warm: bool) -> "Holder | None":
        with self._changing:
            if self._closed:
                raise CancelledError
            if self._holder is None and (lease := Lease.take(self._home)):
                try:
                    if warm:
                        self._model.warm()
                    from engine.service.holder import Holder

                    self._holder = Holder(self._database, lease, self._model)
                except BaseException:
                    lease.release()
                    raise
            return self._holder

"""A background thread that is asked for things, and does a burst of requests in one go."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from engine.pacing import run_in_background

Item = TypeVar("Item")
_BURST_SECONDS = 0.02


class Worker(Generic[Item]):
    def __init__(self, work: Callable[[list[Item]], None], stopping: threading.Event) -> None:
        self._work = work
        self._stopping = stopping
        self._waiting: dict[Item, None] = {}  # a set that keeps its order
        self._changing = threading.Lock()
        self._asked = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def ask(self, *items: Item) -> None:
        with self._changing:
            self._waiting |= dict.fromkeys(items)
            self._asked.set()

    def join(self, deadline: float) -> bool:
        """Call it once `stopping` is set. False means that the work is still running."""
        self._asked.set()
        self._thread.join(max(deadline - time.monotonic(), 0))
        return not self._thread.is_alive()

    def _run(self) -> None:
        run_in_background()
        while not self._stopping.is_set() and self._asked.wait() and not self._stopping.wait(_BURST_SECONDS):
            with self._changing:
                self._asked.clear()
                items, self._waiting = list(self._waiting), {}
            self._work(items)

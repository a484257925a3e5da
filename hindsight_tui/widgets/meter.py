"""One line that runs a long job and shows how far it is."""

import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.content import Content
from textual.widgets import Static
from textual.worker import get_current_worker

from engine.errors import CancelledError
from engine.pacing import give_way, run_in_background
from engine.progress import Progress
from hindsight_tui.jobs import Jobs

Result = TypeVar("Result")
_CELLS = 20
_REDRAW_SECONDS = 0.1


class Meter(Static):
    """Hidden while idle. Removing it, or quitting, stops a stoppable job at its next report."""

    DEFAULT_CSS = "Meter { display: none; height: 1; }"

    def __init__(self) -> None:
        super().__init__()
        self._jobs = Jobs(self)
        self._drawn_at = 0.0

    def run(
        self,
        stage: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        failed: Callable[[str], object],
        stoppable: bool = True,
    ) -> None:
        def progress(stage: str, done: int, total: int) -> None:
            if stoppable and get_current_worker().is_cancelled:
                raise CancelledError
            give_way()
            if time.monotonic() - self._drawn_at > _REDRAW_SECONDS:
                self._drawn_at = time.monotonic()
                self.call_later(self._draw, stage, done, total)

        def giving_way() -> Result:
            run_in_background()
            try:
                return work(progress)
            finally:
                run_in_background(False)  # the thread goes on to other jobs

        def ending(then: Callable[..., object], outcome: object) -> None:
            self.display = False
            then(outcome)

        self._draw(stage, 0, 1)
        self._jobs.run(giving_way, partial(ending, done), partial(ending, failed), key="job")

    def _draw(self, stage: str, done: int, total: int) -> None:
        self.update(bar(stage, done, total, _CELLS), layout=False)
        self.display = True


def bar(stage: str, done: int, total: int, cells: int) -> Content:
    filled = min(cells * done // max(total, 1), cells)
    return Content.assemble(f"{stage} ", ("━" * filled, "$accent"), ("─" * (cells - filled), "dim"))

"""Runs blocking work off the interface's thread, and brings its result or failure back."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from textual.dom import DOMNode

from engine.errors import CancelledError, describe

Result = TypeVar("Result")
_Job = tuple[Callable[[], Any], Callable[[Any], object] | None, Callable[[str], object] | None]


class Jobs:
    def __init__(self, owner: DOMNode) -> None:
        self._owner = owner
        self._next: dict[str, _Job | None] = {}

    def run(
        self,
        work: Callable[[], Result],
        done: Callable[[Result], object] | None = None,
        failed: Callable[[str], object] | None = None,
        key: str | None = None,
    ) -> None:
        """Jobs with one `key` run one at a time, and of those waiting only the latest runs: typing cannot pile up."""
        if key is not None:
            if key in self._next:
                self._next[key] = work, done, failed
                return
            self._next[key] = None
        job = partial(self._work, (work, done, failed), key)
        self._owner.run_worker(job, description="job", thread=True)  # by default the description holds the arguments

    def is_running(self, key: str) -> bool:
        return key in self._next

    def _work(self, job: _Job, key: str | None) -> None:
        work, done, failed = job
        report: Callable[[], object]
        try:
            report = partial(done or _nothing, work())
        except CancelledError:
            report = _nothing
        except Exception as error:
            report = partial(failed or partial(self._owner.app.notify, severity="error"), describe(error))
        self._owner.call_later(self._finish, report, key)

    def _finish(self, report: Callable[[], object], key: str | None) -> None:
        waiting = None if key is None else self._next.pop(key)
        report()
        if waiting and key not in self._next:
            self.run(*waiting, key=key)


def _nothing(*_: object) -> None:
    pass

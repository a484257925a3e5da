"""Lets an answer that someone is waiting for go before background work, with which it shares the GIL and the cores."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_PAUSE_SECONDS = 0.15  # the answer may itself be waiting for a lock that the paused work holds


class _Thread(threading.local):
    background = False


_thread = _Thread()
_urgent: dict[threading.Event, float] = {}  # each answer under way, and until when it is waited for


def run_in_background(background: bool = True) -> None:
    """Makes this thread one that gives way."""
    _thread.background = background


def in_background() -> bool:
    return _thread.background


@contextmanager
def urgently() -> Iterator[None]:
    done = threading.Event()
    _urgent[done] = time.monotonic() + _LONGEST_PAUSE_SECONDS
    try:
        yield
    finally:
        del _urgent[done]
        done.set()


def give_way() -> None:
    """Call it every millisecond or so of long work. It costs next to nothing when nobody waits."""
    if _urgent and _thread.background:
        for done, until in _urgent.copy().items():
            done.wait(max(until - time.monotonic(), 0))

"""Why the hook gave up, kept in a plain file because the store may be the cause. Standard library only."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.home import Home

HOOK_DEADLINE_SECONDS = 4.7
_MOST_BYTES = 64 * 1024


class Failure(NamedTuple):
    at: float
    agent: str
    cause: str  # never the prompt


def note_failure(home: Home, agent: str, cause: str) -> None:
    home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _path(home).open("a", encoding="utf-8") as log:
        if log.tell() > _MOST_BYTES:
            log.truncate(0)
        log.write(json.dumps(Failure(time.time(), agent, cause)) + "\n")


def read_failures(home: Home) -> list[Failure]:
    """Oldest first."""
    failures = []
    with suppress(OSError):
        for line in _path(home).read_bytes().splitlines():
            with suppress(ValueError, TypeError):
                failures.append(Failure(*json.loads(line)))
    return failures


def _path(home: Home) -> Path:
    return home.data / "hook.log"

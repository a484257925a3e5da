"""When a conversation's context was last replaced by a summary."""

import json
from contextlib import suppress
from pathlib import Path

from engine.sources.catalog import READERS
from engine.sources.reader import parse_time


class Compactions:
    """Remembers how far each transcript was searched, since every prompt asks."""

    def __init__(self) -> None:
        self._known: dict[Path, tuple[int, float]] = {}

    def latest(self, agent: str, path: Path) -> float:
        """Zero if it never was, or if the agent does not record it."""
        if not (mark := READERS[agent].compaction_mark):
            return 0
        offset, moment = self._known.get(path, (0, 0.0))
        key, value = mark
        quoted = f'"{value}"'.encode()
        with suppress(OSError), path.open("rb") as file:
            offset = file.seek(offset if offset <= path.stat().st_size else 0)
            for line in file:
                offset += len(line) if line.endswith(b"\n") else 0
                if quoted in line:
                    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                        if (record := json.loads(line))[key] == value:
                            moment = parse_time(record["timestamp"])
        self._known[path] = offset, moment
        return moment

"""Cursor's exported transcripts (experimental). Records have no id or directory, and only prompts have a time."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from engine.home import Roots
from engine.sources.jsonl import Record
from engine.sources.reader import (
    Reader,
    UnknownRecordError,
    content_blocks,
    joined_text,
    touched_paths,
    without_added_blocks,
)
from engine.sources.turn import Transcript, Turn
from engine.values import Role

_QUERY = re.compile("<user_query>(.*)</user_query>", re.DOTALL)
_TIMESTAMP = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")


class CursorReader(Reader):
    agent = "cursor"

    @staticmethod
    def folder(roots: Roots) -> Path:
        return roots.cursor / "projects"

    @classmethod
    def find(cls, roots: Roots) -> Iterator[Transcript]:
        for pattern in ("*/agent-transcripts/*.jsonl", "*/agent-transcripts/*/*.jsonl"):
            for path in cls.folder(roots).glob(pattern):
                yield Transcript(path, cls.agent, path.stem)

    def directory(self, records: Iterator[Record]) -> Path | None:
        name = next(folder for folder in self.transcript.path.parents if folder.name == "agent-transcripts").parent.name
        candidates = list(_directories_named(Path("/"), _encoded(name)))
        # `a-b` and `a/b` share a name. A bank of its own can be merged later; the wrong one cannot be split.
        return candidates[0] if len(candidates) == 1 else Path("/", name)

    def read(self, record: Record) -> Turn | None:
        if record.get("role") not in ("user", "assistant"):
            if record.get("type") == "turn_ended":
                return None
            raise UnknownRecordError
        blocks = content_blocks(record)
        text = joined_text(blocks)
        role: Role = "user" if record["role"] == "user" else "agent"
        if role == "user":
            if (moment := _time_in(text)) and moment != self.state.get("minute"):
                self.state.update(minute=moment, count=0)
            text = query[1] if (query := _QUERY.search(text)) else ""
        count = self.state["count"] = self.state.get("count", 0) + 1
        text, paths = without_added_blocks(text.rstrip().removesuffix("[REDACTED]")), touched_paths(blocks)
        if not text and not paths:
            return None
        minute = self.state.get("minute")
        name = f"cursor:{self.transcript.session}:{minute}:{count}"
        said_at = (minute or self.transcript.path.stat().st_mtime) + count / 1000
        return Turn(str(uuid.uuid5(uuid.NAMESPACE_URL, name)), role, text, said_at, paths=paths)


def _time_in(text: str) -> float | None:
    if found := _TIMESTAMP.search(text):
        local, sign, hours, minutes = found.groups()
        zone = timezone(timedelta(hours=int(hours or 0), minutes=int(minutes or 0)) * (-1 if sign == "-" else 1))
        with suppress(ValueError):
            return datetime.strptime(local, "%b %d, %Y, %I:%M %p").replace(tzinfo=zone).timestamp()
    return None


def _encoded(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", name)


def _directories_named(parent: Path, rest: str) -> Iterator[Path]:
    """The encoded name cannot be decoded, so it is matched against what exists."""
    with suppress(OSError):
        for child in parent.iterdir():
            part = _encoded(child.name)
            if rest == part and child.is_dir():
                yield child
            elif rest.startswith(part + "-"):
                yield from _directories_named(child, rest[len(part) + 1 :])

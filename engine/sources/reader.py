"""What the agents' readers have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

from engine.home import Roots
from engine.sources.jsonl import Record
from engine.sources.turn import Transcript, Turn

# Blocks that a client, a hook or a memory tool (ours included) puts among what people and agents say.
ADDED_TAGS = (
    "system-reminder|task-notification|teammate-message|user-prompt-submit-hook|ide_[a-z_]+|local-command-[a-z]+"
    "|bash-(?:input|stdout|stderr)|command-(?:name|message|contents)|persisted-output|environment_context"
    "|subagent_notification|turn_aborted|user_action|hindsight_[a-z_]+|relevant_memories|user_feedback|hook_prompt"
)
# An opening tag with no end counts only at the start of a line: elsewhere a person is talking about the tag.
_ADDED = re.compile(rf"(?P<own_line>^[ \t]*)?<(?P<tag>{ADDED_TAGS})(?:\s[^<>]*)?>", re.MULTILINE)
_PATH_KEYS = ("file_path", "notebook_path", "path")


class UnknownRecordError(Exception):
    pass


class Reader(ABC):
    """Turns one file's records into turns. `state` is JSON that is saved with the read offset."""

    agent: ClassVar[str]
    compaction_mark: ClassVar[tuple[str, str] | None] = None  # a key and its value in the record that says so

    def __init__(self, transcript: Transcript, state: dict[str, Any]) -> None:
        self.transcript = transcript
        self.state = state

    @staticmethod
    @abstractmethod
    def folder(roots: Roots) -> Path:
        """The folder to watch."""

    @classmethod
    @abstractmethod
    def find(cls, roots: Roots) -> Iterator[Transcript]: ...

    @abstractmethod
    def directory(self, records: Iterator[Record]) -> Path | None:
        """Where the conversation started, or None while the file does not say."""

    @abstractmethod
    def read(self, record: Record) -> Turn | None:
        """Raises UnknownRecordError for a new type of record, and any lookup or type error for a malformed one."""


def without_added_blocks(text: str) -> str:
    kept, position, unclosed = [], 0, set()
    while opening := _ADDED.search(text, position):
        closing = f"</{opening['tag']}>"
        end = -1 if closing in unclosed else text.find(closing, opening.end())
        if end >= 0:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
        elif opening["own_line"] is not None:
            return "".join([*kept, text[position : opening.start()]]).strip()
        else:
            unclosed.add(closing)
            kept.append(text[position : opening.end()])
            position = opening.end()
    return "".join([*kept, text[position:]]).strip()


def parse_time(timestamp: str) -> float:
    moment = datetime.fromisoformat(timestamp.upper())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def content_blocks(record: Record) -> list[Record]:
    return as_blocks(record["message"]["content"])


def as_blocks(content: str | list[Record]) -> list[Record]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def joined_text(blocks: list[Record]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def touched_paths(blocks: list[Record]) -> tuple[str, ...]:
    inputs = [block.get("input") for block in blocks if block["type"] == "tool_use"]
    named = [given.get(key) for given in inputs if isinstance(given, dict) for key in _PATH_KEYS]
    return tuple(path for path in named if path and isinstance(path, str))

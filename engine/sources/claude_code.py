"""Claude Code's transcripts."""

import re
from collections.abc import Iterator
from pathlib import Path

from engine.home import Roots
from engine.sources.jsonl import Record
from engine.sources.reader import (
    Reader,
    UnknownRecordError,
    as_blocks,
    content_blocks,
    joined_text,
    parse_time,
    touched_paths,
    without_added_blocks,
)
from engine.sources.turn import ANSWER_ARROW, Transcript, Turn, Via

_BOOKKEEPING = re.compile(
    "system|progress|summary|queue-operation|last-prompt|[a-z]+-title|file-history-.+|(permission-)?mode|pr-link"
    "|cost-state|api-request.*|bridge-session|agent-name|tools-used|call-started|atis-latch"
)
_NOT_TYPED = (
    "[Request interrupted",
    "This session is being continued from a previous conversation",
    "Caveat: The messages below were generated",
)
_COMMAND_ARGUMENTS = re.compile("<command-args>(.*)</command-args>", re.DOTALL)
# Commands whose argument sets up the client and says nothing about the project.
_CLIENT_COMMAND = re.compile(
    "<command-name>/?(model|effort|config|theme|resume|rename|add-dir|cd|export|mcp|plugin|permissions|login"
    "|output-style|color|fast)</command-name>"
)
_FEEDBACK = re.compile(
    r"The user doesn't want to [^\n]*?(?:the user said:|reason for the rejection:)"
    r"(.*?)(?:\n\nNote: The user's next|\Z)",
    re.DOTALL,
)


class ClaudeCodeReader(Reader):
    agent = "claude-code"
    compaction_mark = ("subtype", "compact_boundary")

    @staticmethod
    def folder(roots: Roots) -> Path:
        return roots.claude / "projects"

    @classmethod
    def find(cls, roots: Roots) -> Iterator[Transcript]:
        for path in cls.folder(roots).glob("*/*.jsonl"):
            if not path.name.startswith("agent-"):
                yield Transcript(path, cls.agent, path.stem)

    def directory(self, records: Iterator[Record]) -> Path | None:
        return next((Path(cwd) for record in records if (cwd := record.get("cwd")) and isinstance(cwd, str)), None)

    def read(self, record: Record) -> Turn | None:
        kind = record["type"]
        if kind not in ("user", "assistant", "attachment"):
            if _BOOKKEEPING.fullmatch(kind):
                return None
            raise UnknownRecordError
        if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
            return None
        if kind == "assistant":
            return self._reply(record)
        via, text = _queued(record["attachment"]) if kind == "attachment" else self._prompt(record)
        return Turn(record["uuid"], "user", text, parse_time(record["timestamp"]), via) if text else None

    def _reply(self, record: Record) -> Turn | None:
        if record["message"].get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return None
        blocks = content_blocks(record)
        text, paths = without_added_blocks(joined_text(blocks)), touched_paths(blocks)
        if not text and not paths:
            return None
        return Turn(record["uuid"], "agent", text, parse_time(record["timestamp"]), paths=paths)

    def _prompt(self, record: Record) -> tuple[Via, str]:
        blocks = content_blocks(record)
        if results := [block for block in blocks if block["type"] == "tool_result"]:
            return _choice(results[0], record.get("toolUseResult"))
        if record.get("planContent"):
            return "plan", record["planContent"].strip()
        if record.get("promptSource") == "system" or (record.get("origin") or {}).get("kind", "human") != "human":
            return "said", ""
        return "said", _typed(blocks)


def _queued(attachment: Record) -> tuple[Via, str]:
    """A prompt typed while the agent works has no user record."""
    typed = attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt"
    return "said", _typed(as_blocks(attachment["prompt"])) if typed else ""


def _typed(blocks: list[Record]) -> str:
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    typed = [
        without_added_blocks(_COMMAND_ARGUMENTS.sub(r"\1", text))
        for text in texts
        if not text.lstrip().startswith(_NOT_TYPED) and not _CLIENT_COMMAND.search(text)
    ]
    return "\n\n".join(filter(None, typed))


def _choice(result: Record, details: object) -> tuple[Via, str]:
    """The user's part of a tool result. A tool can print the client's wording, so the structure must agree too."""
    text = joined_text(as_blocks(result.get("content") or ""))
    if isinstance(details, dict):
        if details.get("answers") and details.get("questions"):
            return "answer", _answers(details)
        if text.startswith("User has approved your plan"):
            return "plan", (details.get("plan") or "").strip()
    elif result.get("is_error") and (feedback := _FEEDBACK.match(text)):
        return "rejection", without_added_blocks(feedback[1])
    return "said", ""


def _answers(details: Record) -> str:
    meanings = {
        (question["question"], option["label"]): option.get("description")
        for question in details["questions"]
        for option in question.get("options", ())
    }
    lines = []
    for question, chosen in details["answers"].items():
        answer = chosen if isinstance(chosen, str) else ", ".join(chosen)
        note = (details.get("annotations") or {}).get(question, {}).get("notes")
        said = ". ".join(part.rstrip(". ") for part in (answer, meanings.get((question, answer)), note) if part)
        lines.append(" ".join(f"{question}{ANSWER_ARROW}{said}".split()))
    return "\n".join(lines)

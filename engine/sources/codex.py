"""Codex's rollouts. Its events are read, since its `response_item`s repeat them mixed with the client's own text."""

import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from engine.home import Roots
from engine.sources.jsonl import Record
from engine.sources.reader import Reader, UnknownRecordError, parse_time, without_added_blocks
from engine.sources.turn import Transcript, Turn
from engine.values import Role

_KNOWN = (
    "session_meta",
    "turn_context",
    "event_msg",
    "response_item",
    "compacted",
    "world_state",
    "token_usage_record",
)
_ROLES: dict[str, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "agent",
    "AgentMessage": "agent",
}
_REQUEST_HEADING = "## My request for Codex:"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_SESSION_LENGTH = 36


class CodexReader(Reader):
    agent = "codex"
    compaction_mark = ("type", "compacted")

    @staticmethod
    def folder(roots: Roots) -> Path:
        return roots.codex / "sessions"

    @classmethod
    def find(cls, roots: Roots) -> Iterator[Transcript]:
        for folder in (cls.folder(roots), roots.codex / "archived_sessions"):
            for path in folder.rglob("rollout-*.jsonl"):
                yield Transcript(path, cls.agent, path.stem[-_SESSION_LENGTH:])

    def directory(self, records: Iterator[Record]) -> Path | None:
        for record in records:
            match record:
                case {"type": "session_meta" | "turn_context", "payload": {"cwd": str(cwd)}}:
                    return Path(cwd)
        return None

    def read(self, record: Record) -> Turn | None:
        if record["type"] not in _KNOWN:
            raise UnknownRecordError
        payload = record["payload"]
        kind = payload.get("type")
        if record["type"] == "session_meta":
            # A fork copies its parent's `session_meta` after its own.
            self.state.setdefault("subagent", isinstance(payload.get("source"), dict))
        elif kind in ("entered_review_mode", "exited_review_mode"):
            self.state["reviewing"] = kind == "entered_review_mode"
        elif kind == "task_started" and payload.get("turn_id"):
            self.state.update(task=payload["turn_id"], count=0)
        elif self.state.get("subagent") or self.state.get("reviewing"):
            return None
        elif kind == "custom_tool_call" and (paths := _PATCHED_FILE.findall(payload["input"])):
            return Turn(payload["call_id"], "agent", "", parse_time(record["timestamp"]), paths=tuple(paths))
        elif record["type"] == "event_msg":
            return self._message(payload["item"] if kind == "item_completed" else payload, record["timestamp"])
        return None

    def _message(self, event: Record, timestamp: str) -> Turn | None:
        if (role := _ROLES.get(event["type"])) is None:
            return None
        text = event["message"] if "message" in event else "\n\n".join(p.get("text", "") for p in event["content"])
        if role == "user" and text.lstrip().startswith("# "):
            text = text.split(_REQUEST_HEADING, 1)[-1]
        # Messages have no id of their own, but a fork's copies keep the id of their task.
        self.state["count"] = self.state.get("count", 0) + 1
        name = f"codex:{self.state.get('task', self.transcript.session)}:{self.state['count']}"
        text = without_added_blocks(text)
        return Turn(str(uuid.uuid5(uuid.NAMESPACE_URL, name)), role, text, parse_time(timestamp)) if text else None

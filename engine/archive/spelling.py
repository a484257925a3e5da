"""How our turns, facts and times are written for Hindsight, and read back from it."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from engine.text import encodable
from engine.values import KINDS, Kind, Role

_WHY = "\nWhy: "
_ROLES: dict[str, Role] = {"user": "user", "assistant": "agent"}


class Line(NamedTuple):
    role: Role
    text: str
    said_at: float | None


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat()


def moment_of(*spellings: object) -> float | None:
    """The first of these that is a usable time. Hindsight keeps its times in UTC."""
    for spelling in spellings:
        with suppress(ValueError, OverflowError):
            parsed = datetime.fromisoformat(str(spelling))
            if 1970 < parsed.year < 9999:
                return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return None


def dialogue_line(role: str, text: str, said_at: float) -> str:
    """One turn as Hindsight's own plugin writes it, which the server's chunker keeps whole."""
    turn = {"role": "user" if role == "user" else "assistant", "content": text.strip(), "timestamp": stamp(said_at)}
    return json.dumps(turn, ensure_ascii=False)


def read_dialogue(text: str) -> list[Line] | None:
    """What the user and the agent said, or None if the text is not a conversation in JSON."""
    text = text.strip()
    if not text.startswith(("{", "[")):
        return None
    try:
        records = json.loads(text) if text[0] == "[" else [json.loads(row) for row in text.split("\n") if row.strip()]
    except (ValueError, RecursionError):
        return None
    if not records or not all(isinstance(record, dict) and "role" in record for record in records):
        return None
    return [
        Line(_ROLES[record["role"]], encodable(words), moment_of(record.get("timestamp")))
        for record in records
        if str(record["role"]) in _ROLES and (words := _words(record.get("content")))
    ]


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(block["text"]) for block in content if isinstance(block, dict) and "text" in block)
    return content if isinstance(content, str) else ""


def with_reason(text: str, reason: str | None) -> str:
    """Hindsight's facts have no field for a reason."""
    return f"{text}{_WHY}{reason}" if reason else text


def split_reason(text: str) -> tuple[str, str | None]:
    claim, _, reason = text.rpartition(_WHY)
    return (claim, reason) if claim and reason else (text, None)


def kind_and_author(metadata: dict[str, Any] | None) -> tuple[Kind, Role]:
    """As we labelled a fact on its way out. Any other is the work of the server's model, and so only a note."""
    labels = metadata or {}
    kind: Kind = next((kind for kind in KINDS if kind == labels.get("hindsight_tui_kind")), "note")
    return kind, "user" if labels.get("hindsight_tui_author") == "user" else "agent"


def labels(kind: Kind, author: Role) -> dict[str, str]:
    return {"hindsight_tui_kind": kind, "hindsight_tui_author": author}


def document_id(agent: str, session: str, digest: Callable[..., str]) -> str:
    """A session that is no UUID may be a title, or the same on a teammate's machine, so it is hashed with our key."""
    try:
        return f"{agent}:{uuid.UUID(session)}"
    except ValueError:
        return f"{agent}:{digest('document id', session)}"

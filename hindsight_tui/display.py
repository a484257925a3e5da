"""How stored text and times are shown. Nothing made here is ever saved."""

import re
import time
from datetime import UTC, datetime

from engine.values import Fact

# Control characters and bidirectional overrides, which could redraw the terminal or disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_AGES = ((365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "m"))
_AGENTS = {"claude-code": "Claude Code", "codex": "Codex", "cursor": "Cursor", "git": "commit", "manual": "added"}
GLYPHS = {"decision": "◆", "rule": "■", "lesson": "▲", "note": "·"}


def printable(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n")).expandtabs(4)


def escaped_for_terminal(json_text: str) -> str:
    """The same JSON, with the characters that `json.dumps` leaves raw but a terminal or `splitlines` acts on escaped."""
    return re.sub(f"{_UNSAFE.pattern}|[\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", json_text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def glyph(fact: Fact) -> str:
    return "◇" if fact.superseded_by else GLYPHS[fact.kind]


def agent_name(agent: str) -> str:
    return _AGENTS.get(agent, agent)


def age(moment: float) -> str:
    seconds = time.time() - moment
    return next((f"{int(seconds // size)}{unit}" for size, unit in _AGES if seconds >= size), "now")


def local_time(moment: float, pattern: str = "%Y-%m-%d %H:%M") -> str:
    return time.strftime(pattern, time.localtime(moment))


def iso_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

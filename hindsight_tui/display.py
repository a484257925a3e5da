"""How stored text and times are shown. Nothing made here is ever saved."""

import re
import time
from datetime import UTC, datetime

from engine.dates import local_day
from engine.values import Fact, FactFilter

# Control characters and bidirectional overrides, which could redraw the terminal or disguise text.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PRIVATE_PLANE = 0xF0000
_AGES = ((365 * 86400, "y"), (30 * 86400, "mo"), (86400, "d"), (3600, "h"), (60, "m"))
_AGENTS = {"claude-code": "Claude Code", "codex": "Codex", "cursor": "Cursor", "git": "commit", "manual": "added"}
GLYPHS = {"decision": "◆", "rule": "■", "lesson": "▲", "note": "·"}


def printable(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n")).expandtabs(4)


def editable(text: str) -> str:
    """Like `printable`, but `from_editable` reverses it: an edit must not change what the user did not touch."""
    return _UNSAFE.sub(lambda found: chr(_PRIVATE_PLANE + ord(found[0])), text)


def from_editable(text: str) -> str:
    def original(found: re.Match[str]) -> str:
        character = chr(ord(found[0]) - _PRIVATE_PLANE)
        return character if _UNSAFE.match(character) else found[0]

    return re.sub("[\U000f0000-\U000fffff]", original, text)


def escaped_for_terminal(json_text: str) -> str:
    """The same JSON, less the raw characters that a terminal or `splitlines` would act on."""
    return re.sub(f"{_UNSAFE.pattern}|[\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", json_text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def fitted(text: str, cells: int) -> str:
    """Padded or cut to that width on a terminal, where a Japanese character takes two cells."""
    from rich.cells import cell_len, set_cell_size

    return set_cell_size(text, cells) if cell_len(text) <= cells else f"{set_cell_size(text, cells - 1)}…"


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


def describe_filter(wanted: FactFilter) -> list[str]:
    parts = [
        *(f"{kind}s" for kind in wanted.kinds),
        wanted.agent and agent_name(wanted.agent),
        wanted.session and f"conversation {wanted.session[:8]}",
        wanted.since and f"since {local_day(wanted.since)}",
        wanted.until and f"until {local_day(wanted.until - 1)}",
    ]
    return [str(part) for part in parts if part]

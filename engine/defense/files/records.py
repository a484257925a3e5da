"""The strings of a JSON record that can hold a secret, and where each stands in the raw bytes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple

from engine.defense.detect.escapes import JSON_OPENINGS, Unescaped
from engine.defense.detect.match import SEPARATOR, Finder, Match, as_bytes, merged
from engine.defense.detect.names import promise_of

# The clients rely on these, so they are neither scanned nor changed.
STRUCTURAL = frozenset(
    "id uuid parentUuid leafUuid logicalParentUuid sessionId session_id requestId promptId messageId agentId"  # noqa: SIM905
    " tool_use_id toolUseID parentToolUseID sourceToolUseID sourceToolAssistantUUID call_id turn_id thread_id item_id"
    " forked_from_id cwd project rollout_path signature encrypted_content contentHash type subtype role timestamp model"
    " version userType entrypoint stop_reason service_tier media_type".split()
)
_MEDIA_KEYS = frozenset(("data", "base64", "image_url", "url", "images"))
_MEDIA = re.compile(r"data:[\w/+.-]+;base64,|[A-Za-z0-9+/]{400}|iVBORw0KGgo|/9j/|R0lGOD|UklGR")
_TOKEN = re.compile(rb'"((?:[^"\\]++|\\.)*+)"(\s*+:)?|[{}\[\]]', re.DOTALL)
_SHORTEST = 3


class Edit(NamedTuple):
    start: int
    end: int
    thinking: bool = False  # the span is a whole thinking block


def strings_of(record: Any) -> list[str]:
    """Each distinct one once."""
    strings: dict[str, None] = {}
    pending: list[Iterable[tuple[str, Any]]] = [[("", record)]]
    for fields in pending:
        for key, value in fields:
            kind = type(value)
            if kind is str:
                if key in STRUCTURAL or len(value) < _SHORTEST or (key in _MEDIA_KEYS and _MEDIA.match(value)):
                    continue
                strings[f'{label}{value}"' if (label := _label(key)) else value] = None
            elif kind is dict:
                pending.append(value.items())
            elif kind is list:
                pending.append(zip(repeat(key), value))
    return list(strings)


def joined(strings: Iterable[str | bytes]) -> list[bytes]:
    """As few texts as can be, since each search costs something to start. Quoted JSON stays apart, to be decoded."""
    plain: list[bytes] = []
    quoting: list[bytes] = []
    for string in strings:
        text = as_bytes(string) if isinstance(string, str) else string
        (quoting if text.startswith(JSON_OPENINGS) else plain).append(text)
    return [SEPARATOR.join(plain), *quoting] if plain else quoting


@lru_cache(maxsize=1024)
def _label(key: str) -> str:
    """A key such as "password" is all that gives its value away, so the rules get to see it."""
    return f'{key}="' if len(key) < 80 and promise_of(key) else ""


@dataclass
class _Container:
    start: int
    key: str
    first_edit: int
    thinking: bool = False


def locate(raw: bytes, find: Finder) -> tuple[list[Edit], list[Match]]:
    """The raw spans to overwrite in a valid JSON record, and the matches that they stand for."""
    edits: list[Edit] = []
    matches: list[Match] = []
    inside = [_Container(0, "", 0)]
    for token in _TOKEN.finditer(raw):
        current = inside[-1]
        if token[2]:
            current.key = Unescaped(token[1]).text.decode(errors="replace")
        elif token[1] is not None:
            current.thinking |= (current.key, token[1]) == ("type", b"thinking")
            for match in _in_string(current.key, token[1], find):
                matches.append(match)
                edits.append(Edit(token.start(1) + match.start, token.start(1) + match.end))
        elif token[0] in b"{[":
            inside.append(_Container(token.start(), current.key, len(edits)))
        elif inside.pop().thinking and len(edits) > current.first_edit:
            # It is signed, so the provider would refuse the conversation if any of it changed.
            edits[current.first_edit :] = [Edit(current.start, token.end(), thinking=True)]
    return edits, matches


def _in_string(key: str, raw: bytes, find: Finder) -> Iterator[Match]:
    if key in STRUCTURAL or (key in _MEDIA_KEYS and _MEDIA.match(raw[:800].replace(b"\\/", b"/").decode("latin-1"))):
        return
    string, label = Unescaped(raw), as_bytes(_label(key))
    for match in merged(find(label + string.text + b'"' if label else string.text)):
        start, end = max(match.start - len(label), 0), min(match.end - len(label), len(string.text))
        if start < end:
            yield match.moved(string.raw_span(start, end))


def filler(edit: Edit) -> bytes:
    """As many ASCII bytes as it replaces, none of which JSON would escape."""
    length = edit.end - edit.start
    opening, closing = (b'{"type":"text","text":"', b'"}') if edit.thinking else (b"", b"")
    room = length - len(opening) - len(closing)
    return opening + (b"[REDACTED]" if room >= 10 else b"").ljust(room, b" " if edit.thinking else b"*") + closing

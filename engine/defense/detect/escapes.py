"""Undoes JSON escaping, and leads back from decoded bytes to the raw ones."""

import json
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property, lru_cache

from engine.defense.detect.match import Finder, Match, Span, as_bytes

_ESCAPE = re.compile(rb'\\(?:["\\/bfnrt]|u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4})')
_HIDING = re.compile(rb'\\(?:["/]|u[0-9a-fA-F]{4})')
_LAYERS = 3
JSON_OPENINGS = (b"{", b'["', b"[{")


@lru_cache(maxsize=4096)
def _meaning(escape: bytes) -> bytes:
    return as_bytes(json.loads(b'"' + escape + b'"'))


class Unescaped:
    """Holds no object for each escape, of which one line can have millions."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        text, position = bytearray(), 0
        for escape in _ESCAPE.finditer(raw):
            text += raw[position : escape.start()]
            text += _meaning(escape[0])
            position = escape.end()
        self.text = b"".join((text, raw[position:]))

    def raw_span(self, start: int, end: int) -> Span:
        """Covers whole escapes."""
        starts, ends, raw_starts, raw_ends = self._escapes
        if (last := bisect_right(starts, start) - 1) >= 0:
            start = raw_starts[last] if start < ends[last] else raw_ends[last] + start - ends[last]
        if (last := bisect_left(starts, end) - 1) >= 0:
            end = raw_ends[last] + max(end - ends[last], 0)
        return start, end

    @cached_property
    def _escapes(self) -> list[Sequence[int]]:
        """Where each starts and ends in the text, and in the raw bytes."""
        bounds, saved = array("I"), 0
        for escape in _ESCAPE.finditer(self._raw):
            start, length = escape.start() - saved, len(_meaning(escape[0]))
            bounds.extend((start, start + length, *escape.span()))
            saved = escape.end() - start - length
        return [bounds[column::4] for column in range(4)]


def through_escapes(find: Finder, text: bytes, layers: int = _LAYERS) -> list[Match]:
    """What `find` sees in the text and in the JSON that it quotes, innermost first."""
    if not layers or b"\\" not in text:
        return find(text)
    stretches = [(0, len(text))] if text.startswith(JSON_OPENINGS) else _escaped_lines(text)
    found = []
    for start, end in stretches:
        inner = Unescaped(text[start:end])
        if len(inner.text) < end - start:
            for match in through_escapes(find, inner.text, layers - 1):
                first, last = inner.raw_span(match.start, match.end)
                found.append(match.moved((start + first, start + last)))
    return found + find(text)


def _escaped_lines(text: bytes) -> list[Span]:
    lines: list[Span] = []
    end = 0
    while escape := _HIDING.search(text, end):
        start = text.rfind(b"\n", 0, escape.start()) + 1
        end = text.find(b"\n", escape.end()) + 1 or len(text)
        # Near lines go together: a search costs more to start than to continue.
        if lines and start - lines[-1][1] < 512:
            start = lines.pop()[0]
        lines.append((start, end))
    return lines

"""Undoes JSON escaping, and leads back from decoded bytes to the raw ones."""

import json
import re
from bisect import bisect_left, bisect_right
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
    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self.text = _ESCAPE.sub(lambda escape: _meaning(escape[0]), raw)

    def raw_span(self, start: int, end: int) -> Span:
        """Covers whole escapes."""
        starts, escapes = self._escapes
        if (before := bisect_right(starts, start)) > 0:
            decoded_end, raw_start, raw_end = escapes[before - 1]
            start = raw_start if start < decoded_end else raw_end + start - decoded_end
        if (before := bisect_left(starts, end)) > 0:
            decoded_end, _, raw_end = escapes[before - 1]
            end = raw_end + max(end - decoded_end, 0)
        return start, end

    @cached_property
    def _escapes(self) -> tuple[list[int], list[tuple[int, int, int]]]:
        starts, escapes, saved = [], [], 0
        for escape in _ESCAPE.finditer(self._raw):
            starts.append(escape.start() - saved)
            saved += len(escape[0]) - len(_meaning(escape[0]))
            escapes.append((escape.end() - saved, *escape.span()))
        return starts, escapes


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

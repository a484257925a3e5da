"""Where a secret is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

Span = tuple[int, int]


@dataclass(frozen=True, slots=True, repr=False)  # no repr: it holds the value
class Match:
    start: int
    end: int
    rule: str
    value: bytes  # decoded, so not always the bytes from start to end; empty for a cut-off copy
    certain: bool = False
    secret_id: str = ""  # known from the start for a copy of a followed value

    def moved(self, span: Span) -> "Match":
        return Match(*span, self.rule, self.value, self.certain, self.secret_id)

    def named(self, rule: str) -> "Match":
        return Match(self.start, self.end, rule, self.value, self.certain, self.secret_id)


Finder = Callable[[bytes], list[Match]]
SEPARATOR = b"\n\0\n"  # joins texts so that no rule reads across them


@lru_cache(maxsize=512)
def _value_group(pattern: Any) -> int:
    return int(pattern.groupindex.get(b"value", 0))


def value_span(found: Any) -> Span:
    """Of a pattern's group "value", or else of its whole match."""
    start, end = found.span(_value_group(found.re))
    return start, end


def text_before(text: bytes, position: int, reach: int) -> bytes:
    """Stops at a separator."""
    return text[max(position - reach, 0) : position].rpartition(SEPARATOR)[2]


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def merged(matches: Iterable[Match]) -> list[Match]:
    """In order, with those that overlap joined under the first one's rule."""
    result: list[Match] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.end)):
        if result and match.start < result[-1].end:
            result[-1] = result[-1].moved((result[-1].start, max(result[-1].end, match.end)))
        else:
            result.append(match)
    return result


def distinct(matches: list[Match], size: int) -> list[Match]:
    """Drops each match that adds next to nothing to those before it, so list the most specific rules first."""
    if len(matches) < 2:
        return matches
    covered = bytearray(size)
    kept = []
    for match in matches:
        length = match.end - match.start
        fresh = covered.count(0, match.start, match.end)
        if fresh == length or fresh > 3:
            covered[match.start : match.end] = b"\1" * length
            kept.append(match)
    return kept

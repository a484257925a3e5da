"""Finds the values that a purge holds in memory: whole, in any letter case, or as any telling piece."""

from collections import defaultdict
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

from engine.defense.catalog import rule_named
from engine.defense.detect.match import Match
from engine.defense.detect.randomness import looks_random, public_lead
from engine.defense.fingerprints import WINDOW, Hasher, anchor_table, followed_parts

_PIECE = 12
_STRIDE = _PIECE - WINDOW  # so every piece holds a whole window
_CUT_MARKS = (b"...", "…".encode(), b"\n\0")


class _Needle(NamedTuple):
    value: bytes
    lowered: bytes
    lead: int | None  # where its secret part starts; none when only the whole value counts
    source: Match


class Needles:
    def __init__(self, hasher: Hasher, matches: list[Match]) -> None:
        import numpy as np

        self._hasher = hasher
        self._short: list[_Needle] = []
        self._windows: dict[bytes, list[tuple[_Needle, int]]] = defaultdict(list)
        for value, source in {spelling: match for match in matches for spelling in _spellings(match)}.items():
            lead = public_lead(value)
            in_pieces = looks_random(value[lead:], _PIECE) and rule_named(source.rule).group != "personal"
            needle = _Needle(value, value.lower(), lead if in_pieces else None, source)
            if len(value) < WINDOW:
                self._short.append(needle)
                continue
            for offset in range(lead, len(value) - WINDOW + 1, _STRIDE) if in_pieces else [0]:
                self._windows[needle.lowered[offset : offset + WINDOW]].append((needle, offset))
        self._table = anchor_table()
        self._table[[hasher.anchor(window) for window in self._windows]] = True
        self._exact = np.array(sorted(int.from_bytes(window, "little") for window in self._windows), np.uint64)

    def find(self, text: bytes) -> list[Match]:
        hits = list(self._hasher.candidates(text, WINDOW, self._table, self._exact)) if self._windows else []
        if not hits and not self._short:
            return []
        lowered = text.lower()
        found = [match for needle in self._short for match in _occurrences(needle, lowered)]
        reached: dict[int, int] = {}
        for position, _ in hits:
            for needle, offset in self._windows[lowered[position : position + WINDOW]]:
                if position + WINDOW > reached.get(id(needle), 0) and (
                    match := _grown(needle, offset, lowered, position)
                ):
                    reached[id(needle)] = match.end
                    found.append(match)
        return found


def _spellings(match: Match) -> set[bytes]:
    parts = set(followed_parts(match))
    if rule_named(match.rule).group == "personal":
        return parts | {digits for part in parts if len(digits := part.translate(None, b" -")) >= _PIECE}
    in_urls = {form for part in parts for form in (quote_from_bytes(part, "").encode(), unquote_to_bytes(part))}
    return parts | {form for form in in_urls if len(form) >= WINDOW}


def _occurrences(needle: _Needle, lowered: bytes) -> list[Match]:
    found, start = [], 0
    while (start := lowered.find(needle.lowered, start)) >= 0:
        found.append(needle.source.moved((start, start := start + len(needle.value))))
    return found


def _agreement(one: bytes, other: bytes) -> int:
    shared = min(len(one), len(other))
    return next((index for index in range(shared) if one[index] != other[index]), shared)


def _grown(needle: _Needle, offset: int, lowered: bytes, position: int) -> Match | None:
    """Extends a window both ways for as long as the text agrees with the value."""
    value = needle.lowered
    after = _agreement(value[offset:], lowered[position : position + len(value) - offset])
    before = _agreement(value[:offset][::-1], lowered[max(position - offset, 0) : position][::-1])
    match = needle.source.moved((position - before, position + after))
    if before + after == len(value):
        return match
    if needle.lead is None:
        return None
    piece = needle.value[max(offset - before, needle.lead) : offset + after]
    cut_off = before == offset and (match.end == len(lowered) or lowered.startswith(_CUT_MARKS, match.end))
    return match if len(piece) >= 2 * _PIECE or looks_random(piece, WINDOW if cut_off else _PIECE) else None

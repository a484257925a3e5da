"""Takes matches out of text."""

import re
from collections.abc import Iterable, Sequence

from engine.defense.detect.match import Match, merged

_PRIVATE_TAG = re.compile(r"<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def without_private(text: str) -> str:
    """Tags nest, and one that is never closed hides the rest."""
    kept, position, depth = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if not depth:
            kept.append(text[position : tag.start()])
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        position = tag.end()
    return "".join(kept) + ("" if depth else text[position:])


def redacted(pieces: Sequence[bytes], matches: Iterable[Match]) -> list[str]:
    """The matches are in the pieces joined. Each piece keeps its place, even if a match takes all of it."""
    text, pending = b"".join(pieces), merged(matches)[::-1]
    result, position, end = [], 0, 0
    for piece in pieces:
        end += len(piece)
        parts = []
        while pending and pending[-1].start < end:
            match = pending.pop()
            parts += [text[position : match.start], f"[REDACTED:{match.rule}]".encode()]
            position = match.end
        parts.append(text[position:end])
        position = max(position, end)
        result.append(b"".join(parts).decode(errors="replace"))
    return result


def outside_markers(text: bytes, matches: list[Match]) -> list[Match]:
    """A pattern or a purged word can match a marker's own letters, and redacting those would never end."""
    if not matches or b"[REDACTED" not in text:
        return matches
    inside = bytearray(len(text))
    for marker in re.finditer(rb"\[REDACTED(?::[^\]\s]{1,120})?\]\**", text):
        inside[marker.start() : marker.end()] = b"\1" * len(marker[0])
    return [match for match in matches if inside.count(0, match.start, match.end)]

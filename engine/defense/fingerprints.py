"""Recognises a value in any text, in any letter case, without keeping the value."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any, NamedTuple

from engine.defense.catalog import rule_named
from engine.defense.detect import private_keys
from engine.defense.detect.escapes import through_escapes
from engine.defense.detect.literals import is_made_up
from engine.defense.detect.match import Match
from engine.defense.detect.randomness import looks_random, public_lead
from engine.defense.detect.spelling import randomness

WINDOW = 8
_ANCHOR_BITS = 20  # enough to pass over nearly every position, and too few to give the window away
_BLOCK = 1 << 16
_SHORTEST_FOLLOWED = 12
_UNMISTAKABLE_BITS = 16
_CHOSEN_PASSWORD = re.compile(rb"[^_.]*(?:\d\d|[!#$%&*?@])[^_.]*")  # words with numbers or signs, unlike a name in code
_TOKEN = re.compile(rb"[\w+/=-]*+")


class Fingerprint(NamedTuple):
    digest: str
    secret_id: str
    anchor: int
    length: int
    rest: int


class Hasher:
    def __init__(self, key: bytes) -> None:
        self._keyed = hashlib.blake2b(key=key, digest_size=12, person=b"secret")
        self._multiplier = int(self.digest(b"anchor")[:16], 16) | 1

    def digest(self, value: bytes) -> str:
        keyed = self._keyed.copy()
        keyed.update(value.lower())
        return keyed.hexdigest()

    def secret_id(self, match: Match) -> str:
        if match.rule == private_keys.RULE and not match.secret_id:
            # The same key is printed in many ways, and often cut short.
            return self.digest(b"".join(private_keys.key_lines(match.value))[:64])
        return match.secret_id or self.digest(match.value)

    def anchor(self, value: bytes) -> int:
        return (int.from_bytes(value[:WINDOW].lower(), "little") * self._multiplier % 2**64) >> (64 - _ANCHOR_BITS)

    def fingerprints(self, match: Match) -> Iterator[Fingerprint]:
        secret_id = self.secret_id(match)
        for part in followed_parts(match):
            yield Fingerprint(self.digest(part), secret_id, self.anchor(part), len(part), 0)
            # One beginning only, itself too long to guess: a ladder of them could be climbed a byte at a time.
            head = public_lead(part) + (20 if re.fullmatch(rb"[0-9a-fA-F-]+", part[-16:]) else 14)
            if match.rule != private_keys.RULE and len(part) >= head + 6 and looks_random(part[head - 14 : head]):
                yield Fingerprint(self.digest(part[:head]), secret_id, self.anchor(part), head, len(part) - head)

    def candidates(self, text: bytes, width: int, table: Any, exact: Any = None) -> Iterator[tuple[int, int]]:
        """(position, anchor) wherever the next `width` bytes have an anchor in the table, and are in `exact`."""
        import numpy as np

        count = len(text) - width + 1
        for start in range(0, count, _BLOCK):
            block = np.frombuffer(text[start : start + _BLOCK + WINDOW] + bytes(WINDOW), np.uint8)
            lowered = block | (block - 65 < 26).view(np.uint8) * 32  # several times quicker than bytes.lower
            windows: Any = np.ndarray(min(_BLOCK, count - start), "<u8", lowered, 0, (1,))
            if width < WINDOW:
                windows = windows & np.uint64(256**width - 1)
            anchors = windows * np.uint64(self._multiplier)
            anchors >>= np.uint64(64 - _ANCHOR_BITS)
            hits = table.take(anchors.view(np.int64), mode="wrap").nonzero()[0]
            if exact is not None and len(hits):
                hits = hits[exact[exact.searchsorted(windows[hits]) % len(exact)] == windows[hits]]
            yield from zip((hits + start).tolist(), anchors[hits].tolist(), strict=True)


def anchor_table() -> Any:
    import numpy as np

    return np.zeros(1 << _ANCHOR_BITS, bool)


def followed_parts(match: Match) -> list[bytes]:
    return private_keys.key_lines(match.value) if match.rule == private_keys.RULE else [match.value]


def is_followed(match: Match) -> bool:
    """Whether the value is so unlike other text that any copy of it is the secret."""
    value = match.value
    group = rule_named(match.rule).group
    if group == "personal":
        return len(value) >= 11
    if len(value) < _SHORTEST_FOLLOWED:
        return len(value) >= WINDOW and randomness(value) > _UNMISTAKABLE_BITS
    if is_made_up(value) and _CHOSEN_PASSWORD.fullmatch(value):
        return True
    if match.rule == private_keys.RULE or looks_random(value) or looks_random(value[public_lead(value) :], 16):
        return True
    return match.certain and group != "vendors"


class FingerprintIndex:
    def __init__(self, hasher: Hasher, fingerprints: Iterable[Fingerprint] = ()) -> None:
        self._hasher = hasher
        self._by_digest: dict[str, Fingerprint] = {}
        self._lengths: dict[int, set[int]] = {}
        self._widths: set[int] = set()
        self._table: Any = None
        for fingerprint in fingerprints:
            self.add(fingerprint)

    def add(self, fingerprint: Fingerprint) -> bool:
        """Whether it is new."""
        if self._by_digest.setdefault(fingerprint.digest, fingerprint) is not fingerprint:
            return False
        self._lengths.setdefault(fingerprint.anchor, set()).add(fingerprint.length)
        self._widths.add(min(fingerprint.length, WINDOW))
        if self._table is not None:
            self._table[fingerprint.anchor] = True
        return True

    def of(self, secret_ids: Container[str]) -> list[Fingerprint]:
        return [each for each in self._by_digest.values() if each.secret_id in secret_ids]

    def find(self, text: bytes) -> list[Match]:
        """The matches have no rule yet."""
        return through_escapes(self.copies, text) if self._by_digest else []

    def copies(self, text: bytes) -> list[Match]:
        if not self._by_digest:
            return []
        if self._table is None:
            self._table = anchor_table()
            self._table[list(self._lengths)] = True
        found = []
        for width in self._widths:
            for start, anchor in self._hasher.candidates(text, width, self._table):
                for length in sorted(self._lengths[anchor], reverse=True):
                    end = start + length
                    known = self._by_digest.get(self._hasher.digest(text[start:end]))
                    if known and known.length == length:
                        rest = _TOKEN.match(text, end, end + known.rest)
                        value = b"" if known.rest else text[start:end]
                        found.append(Match(start, rest.end() if rest else end, "", value, secret_id=known.secret_id))
                        break
        return found

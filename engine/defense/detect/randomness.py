"""Tells a generated value from words, identifiers and placeholders."""

import re

from engine.defense.detect.spelling import randomness

_HEX = re.compile(rb"(?=.*[0-9])(?:[0-9a-f-]{12,}|[0-9A-F-]{12,})")
_MASK = re.compile(
    rb"(?i:redacted|example|placeholder|change[-_ ]?(?:me|this|it)|replace[-_ ]?(?:me|this|with)|xxxxx)"
    rb"|\*\*\*|\.\.\.|\xe2\x80[\xa6\xa2]|\xe2\x97\x8f|(?i:abcdefg|qwertyui)|123456789|(?i:^x+$)"
)
_STAND_IN = re.compile(
    rb"(?i)your|dummy|fake|sample|mock|stub|todo|insert|here$|goes|(?:^|[^a-z])(?:test|testing|foo|bar|baz|xxx+|some"
    rb"|invalid|wrong|bad|not|none|unused|tbd|demo)(?:[^a-z]|$)|^test|^(?:sk-)?(?:abc|xyz|1234?5?$)"
)
_PUBLIC_LEAD = re.compile(
    rb"eyJ[\w-]+\.[\w-]+\.|https?://.*/|(?:(?:[A-Za-z][a-z]{0,11}\d{0,2}|[A-Z]{2,6}|\d+)[-_.:]){1,4}"
)
_RANDOM_BITS = 6


def looks_random(value: bytes, shortest: int = 8) -> bool:
    if len(value) < shortest or len(set(value)) < min(len(value) // 2, 7) or not value.isascii():
        return False
    return bool(_HEX.fullmatch(value)) or (value.lower() != value.upper() and randomness(value) > _RANDOM_BITS)


def is_placeholder(value: bytes) -> bool:
    if _MASK.search(value) or (len(value) > 7 and len(set(value[-12:])) < 3):
        return True
    return bool(_STAND_IN.search(value)) and not looks_random(value, 16)


def public_lead(value: bytes) -> int:
    """How much of its beginning other values can share, such as a vendor's prefix."""
    lead = _PUBLIC_LEAD.match(value)
    return lead.end() if lead and len(value) - lead.end() >= 8 else 0


def masked(value: bytes) -> str:
    """Shows less of a shorter value, so that the rest cannot be guessed."""
    text = value.decode(errors="replace")
    head, tail = (4, 4) if len(text) >= 28 else (4, 0) if len(text) >= 20 else (2, 0) if len(text) >= 12 else (0, 0)
    shown = text[:head] + "•" * 6 + text[len(text) - tail :]
    return shown if shown.isprintable() else "•" * 6

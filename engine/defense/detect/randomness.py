"""Tells a generated value from words, identifiers and placeholders."""

import re
from itertools import pairwise

# For each letter, those that commonly follow it in English and in code.
_FOLLOWERS = (
    b"a:bcdfgiklmnprstuvwxy b:aceijlorsuy c:acehiklorstuy d:abdeilorstuy e:abcdefghilmnopqrstuvwxy f:aefilorstuy "
    b"g:aeghilnorsu h:aeimortu i:abcdefgklmnoprstvxz j:aeiosuw k:aeilnosu l:acdefilopstuvy m:abeilmopsu "
    b"n:acdefgiklmnopstuvy o:abcdefgiklmnoprstuvw p:adehiloprstuy q:lu r:acdefgiklmnoprstuvwy s:acefhiklmnopstuwy "
    b"t:acdefhilmoprstuwy u:abcdefgilmnoprst v:aeio w:aehinors x:aceipt y:aeimnopstu z:aeiu "
)
_COMMON_PAIRS = frozenset((entry[0], second) for entry in _FOLLOWERS.split() for second in entry[2:])
_SHORT_WORDS = frozenset(
    b"a an as at be by db do go id if in io ip is it js me my no of ok on or os py s3 to ui up us v we"
    b" cfg cmd ctx dst gcp gpg hmac http https jwt k8s md mfa msg npm pkg pwd rsa sdk smtp sql src ssh ssl tls"
    b" tmp txt utf xml".split()
)
_CHUNK = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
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
_JUDGED_BYTES = 256


def wordiness(value: bytes) -> float:
    """The share of its letters and digits that read as words."""
    wordy = total = 0.0
    for chunk in _CHUNK.findall(value[:_JUDGED_BYTES]):
        word = chunk.lower()
        if word.isdigit():
            total += len(word) if len(word) > 4 else len(word) / 2
            continue
        total += len(word)
        rare = sum(pair not in _COMMON_PAIRS for pair in pairwise(word))
        if word in _SHORT_WORDS or (len(word) > 2 and rare <= len(word) // 6 and word.strip(b"bcdfghjklmnpqrstvwxz")):
            wordy += len(word)
    return wordy / total if total else 1


def looks_random(value: bytes, shortest: int = 8) -> bool:
    if len(value) < shortest or len(set(value)) < min(len(value) // 2, 7) or not value.isascii():
        return False
    if _HEX.fullmatch(value):
        return True
    # Chance spells a word now and then, but seldom between digits and changes of case.
    pieces = len(_CHUNK.findall(value[:_JUDGED_BYTES]))
    choppy = value.isalnum() and pieces > 3 and min(len(value), _JUDGED_BYTES) / pieces < 3
    return wordiness(value) < (0.8 if choppy else 0.62)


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

"""Weighs two explanations of a value: a person spelled it from words, or a machine drew it at random."""

import re
from functools import cache, lru_cache
from math import log2
from pathlib import Path

TABLE = Path(__file__).with_suffix(".bin")  # made by training/spelling.py
SYMBOLS = 27  # a word's edge, and the letters
STEPS_PER_BIT = 8
CHUNK = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")

_JUDGED_BYTES = 256
_CLASSES = ((re.compile(rb"[a-z]"), 26), (re.compile(rb"[A-Z]"), 26), (re.compile(rb"[0-9]"), 10))
_DIGIT_BITS = log2(10)
_NUMBER_BITS = 5  # for there being a number at all
_CASE_BITS = 1
_SEPARATOR_BITS = 2  # names have more of them than chance gives
_ODD_LETTER_BITS = 6.5  # an abbreviation that the table has never seen


def symbols(word: bytes) -> list[int]:
    return [0, 0, *(letter & 31 for letter in word), 0]


@cache
def _table() -> bytes:
    return TABLE.read_bytes()


@lru_cache(maxsize=8192)
def _bits(chunk: bytes) -> float:
    if chunk.isdigit():
        return _NUMBER_BITS + len(chunk) * _DIGIT_BITS
    table, spelled = _table(), symbols(chunk)
    runs = zip(spelled, spelled[1:], spelled[2:], strict=False)
    as_word = sum(table[(first * SYMBOLS + second) * SYMBOLS + third] for first, second, third in runs) / STEPS_PER_BIT
    return _CASE_BITS + min(as_word, (len(chunk) + 1) * _ODD_LETTER_BITS)


def randomness(value: bytes) -> float:
    """In bits: above zero, chance explains its letters and digits better than spelling does."""
    value = value[:_JUDGED_BYTES]
    chunks = CHUNK.findall(value)
    alphabet = sum(size for pattern, size in _CLASSES if pattern.search(value))
    by_chance = sum(map(len, chunks)) * log2(alphabet or 1) + sum(map(value.count, b"_-. ")) * _SEPARATOR_BITS
    return sum(map(_bits, chunks)) - by_chance

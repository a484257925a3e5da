"""Cuts text into the terms that keyword search compares."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

_IDEOGRAPHS = "々\u3400-\u9fff\uf900-\ufaff"
_UNSPACED = f"{_IDEOGRAPHS}ぁ-ゖァ-ヺー\uac00-\ud7af\u0e00-\u0e7f"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)(?:['’](?:s|t|d|m|re|ve|ll)\b)?")
_PART = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_HIRAGANA = re.compile("[ぁ-ゖ]+")
_PARTICLES = frozenset("はがをにのでともへやか")
_LONGEST_WORD = 64

_FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be been before being both but by can could did didn do
    does doesn doing don during each for from had has have having he her here hers him his how i if in into is isn it
    its just me my no nor not of on or our ours she should so some such than that the their them then there these they
    this those to too us very was wasn we were what whats when where which while who whom whose why will with would you
    your yours""".split()  # noqa: SIM905
)
# A stemmer only cuts endings off. Questions ask "did we choose?" of what was told as "we chose".
_IRREGULAR = {
    form: forms[0]
    for group in """begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen,
    feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
    know knew known, lose lost, make made, mean meant, meet met, pay paid, person people, rewrite rewrote rewritten,
    run ran, say said, see saw seen, sell sold, send sent, sleep slept, speak spoke spoken, spend spent, take took taken,
    teach taught, tell told, think thought, throw threw thrown, win won, write wrote written""".split(",")
    if (forms := group.split())
    for form in forms[1:]
}


def terms(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        found += _unspaced_terms(unspaced) if unspaced else _word_terms(word[:_LONGEST_WORD])
    return found


def _unspaced_terms(run: str) -> list[str]:
    """Pairs of characters, less those that are only grammar, and each ideograph, which may be a word by itself."""
    if _HIRAGANA.fullmatch(run) and len(run) > 1:
        return [run[start : start + 2] for start in range(len(run) - 1)]
    pairs = (run[start : start + 2] for start in range(len(run) - 1))
    return [*(pair for pair in pairs if _PARTICLES.isdisjoint(pair)), *_IDEOGRAPH.findall(run)]


@lru_cache(maxsize=30_000)
def _word_terms(word: str) -> tuple[str, ...]:
    """An identifier counts as its parts and as a whole, however its parts are joined."""
    parts = [part.casefold() for part in _PART.findall(word)]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    # A stemmer may not be shared between threads, and making one costs less than a lock.
    stemmer = Stemmer.Stemmer("english", 0)
    return tuple(stemmer.stemWord(_IRREGULAR.get(each, each)) for each in words if each not in _FUNCTION_WORDS)

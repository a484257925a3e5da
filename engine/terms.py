"""Cuts text into the terms that keyword search compares."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

_IDEOGRAPHS = "々\u3400-\u9fff\uf900-\ufaff"
_UNSPACED = f"{_IDEOGRAPHS}ぁ-ゖァ-ヺー\uac00-\ud7af\u0e00-\u0e7f"
_RUN = re.compile(rf"([{_UNSPACED}]+)|([^\W{_UNSPACED}]+)(?:['’](?:s|t|d|m|re|ve|ll)\b)?")
_PART = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LATIN_PART = re.compile(r"[A-Z]+(?:\d+[A-Z]*)?s?(?![a-z])|[A-Z]?[a-z]+(?:\d+[a-z]*)?|\d+")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_HIRAGANA = re.compile("[ぁ-ゖ]+")
_KATAKANA = re.compile("[ァ-ヺー]{2,}")
_SCRIPT_RUN = re.compile("[ァ-ヺー]{2,20}|[^ぁ-ヺー]{1,4}")
_KANA = re.compile("[ぁ-ヺー]")
_PARTICLES = frozenset("はがをにのでともへやか")
_LONGEST_WORD = 64
_PIECE = 0.6
_IDEOGRAPH_ALONE = 0.2
_GRAMMAR = 0.1  # a pair with kana outside a loanword is mostly an ending

_FUNCTION_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be been before being both but by can could did didn do
    does doesn doing don during each for from had has have having he her here hers him his how i if in into is isn it
    its just me my no nor not of on or our ours she should so some such than that the their them then there these they
    this those to too us very was wasn we were what whats when where which while who whom whose why will with would you
    your yours""".split()  # noqa: SIM905
)
# A stemmer only cuts endings off. Questions ask "did we choose?" of what was told as "we chose".
_FORMS = """
    begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, child children,
    choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feel felt,
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, index indices, keep kept,
    know knew known, lose lost, make made, mean meant, meet met, pay paid, person people, rewrite rewrote rewritten,
    run ran, say said, see saw seen, sell sold, send sent, sleep slept, speak spoke spoken, spend spent,
    take took taken, teach taught, tell told, think thought, throw threw thrown, win won, write wrote written
"""
_IRREGULAR = {form: group.split()[0] for group in _FORMS.split(",") for form in group.split()[1:]}


def terms(text: str) -> list[str]:
    found: list[str] = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        found += _unspaced_terms(unspaced) if unspaced else _word_terms(word[:_LONGEST_WORD])
    return found


def weighted_terms(query: str) -> dict[str, float]:
    """Weighted so that a word counts about 1, however many terms it is cut into."""
    weights: dict[str, float] = {}
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", query)):
        if word:
            parts = _word_terms(word[:_LONGEST_WORD])
            found = dict.fromkeys(parts, len(parts) ** -0.5) if parts else {}
        else:
            found = {term: _GRAMMAR if _KANA.search(term) else _PIECE for term in _unspaced_terms(unspaced)}
            for loanword in _KATAKANA.findall(unspaced):
                found |= dict.fromkeys(_unspaced_terms(loanword), 1 / (len(loanword) - 1))
            found |= {term: _IDEOGRAPH_ALONE for term in found if len(term) == 1}
        weights |= {term: max(weight, weights.get(term, 0)) for term, weight in found.items()}
    return weights


def stems(text: str) -> list[str]:
    """The Latin words in order, function words too, with identifiers cut into their parts."""
    return [_stem(part) for part in _LATIN_PART.findall(text)]


def content_words(text: str) -> list[str]:
    """Each whole word once, unstemmed. Japanese has no spaces, but a change of script mostly marks a word."""
    found: list[str] = []
    for unspaced, word in _RUN.findall(unicodedata.normalize("NFKC", text)):
        found += _SCRIPT_RUN.findall(unspaced)
        found += [part.casefold() for part in _PART.findall(word[:_LONGEST_WORD]) if part[1:].isalpha()]
    return [word for word in dict.fromkeys(found) if word not in _FUNCTION_WORDS]


def _unspaced_terms(run: str) -> list[str]:
    """Pairs of characters, less those that join a word to a particle, and each ideograph, which may be a word."""
    pairs = (run[start : start + 2] for start in range(len(run) - 1))
    kept = (pair for pair in pairs if _PARTICLES.isdisjoint(pair) or _HIRAGANA.fullmatch(pair))
    return [*kept, *_IDEOGRAPH.findall(run)]


@lru_cache(maxsize=30_000)
def _word_terms(word: str) -> tuple[str, ...]:
    """An identifier counts as its parts and as a whole, however its parts are joined."""
    parts = [part.casefold() for part in _PART.findall(word)]
    words = [*parts, "".join(parts)] if len(parts) > 1 else parts
    return tuple(_stem(each) for each in words if each not in _FUNCTION_WORDS)


@lru_cache(maxsize=30_000)
def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD].lower()
    # A stemmer may not be shared between threads, and making one costs less than a lock.
    return str(Stemmer.Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word)))

"""Tells from their words whether two close facts say the same, seem to conflict, or are merely connected."""

import re
from dataclasses import dataclass
from typing import Any

from engine.recall.likeness import ClosePair
from engine.reflect.values import InsightKind
from engine.retain.entities import entity_key, find_entities
from engine.terms import terms
from engine.text import fold
from engine.words import content_words

CONNECTED = 0.2  # these three are of `ClosePair.subject`
_SAME_QUESTION = 0.3
_SURELY_SAME_QUESTION = 0.4
_LIKE_WORDING = 0.72  # these two are of `ClosePair.wording`
_SAME_WORDING = 0.9
_SAME_WORDS = 0.7  # shares of words: of both facts' together, and of the shorter's
_SAME_FRAME = 0.5
_NEGATION = re.compile(
    r"\b(?:no|not|never|avoid|stop|without|dont|cannot|forbid\w*|ban(?:ned)?)\b|n['’]t\b|ない(?!と)|ません|禁止|やめ|不要|なし|せず"
)
# What any lesson or decision may say. In a small bank these are rare, yet they connect nothing.
_OF_THE_KIND = """cause fix solve fail failure error bug problem issue broken wrong happen found turned work
    decide decision choose agree switch change keep avoid prefer
    原因 修正 解決 失敗 問題 不具 具合 発生 対応 決定 採用 変更 理由 方針"""
_UNTELLING = {*terms(_OF_THE_KIND), "エラー", "バグ"}
_IDEOGRAPHS = re.compile("[\u3400-\u9fff]")
_NUMBER = re.compile(r"(?<![a-z0-9_])[0-9]+(?:[.,:][0-9]+)*")


@dataclass(frozen=True, slots=True, repr=False)
class Wording:
    words: dict[str, str]  # each stem, and how it was written
    names: dict[str, str]
    numbers: list[str]
    negated: bool

    @classmethod
    def of(cls, fact: Any) -> "Wording":
        text = fold(fact.text)
        plain = [word for word in sorted(content_words(_NEGATION.sub(" ", text))) if not word.isdigit()]
        # A run of ideographs is often several words, so it counts as its pairs.
        words = {stem: word for word in plain for stem in (terms(word) if _IDEOGRAPHS.match(word) else [_stem(word)])}
        words = {stem: word for stem, word in words.items() if len(stem) > 1}
        names = {entity_key(name): name for name in find_entities(fact.text)}
        return cls(words, names, _NUMBER.findall(text), bool(_NEGATION.search(text)))


def compare(pair: ClosePair, older: Wording, newer: Wording, rare: set[str]) -> tuple[InsightKind, str] | None:
    """What kind of insight the pair is, and why. `rare` are the stems that few of the bank's facts have."""
    shared = older.words.keys() & newer.words.keys()
    telling = sorted({newer.words[stem] for stem in (shared & rare) - _UNTELLING}, key=lambda word: (-len(word), word))
    difference = _difference(older, newer)
    alike = len(shared) / max(len(older.words.keys() | newer.words.keys()), 1)
    one_way = older.words.keys() <= newer.words.keys() or newer.words.keys() <= older.words.keys()
    if (
        not difference
        and alike >= _SAME_FRAME
        and ((one_way and alike >= _SAME_WORDS) or pair.wording >= _SAME_WORDING)
    ):
        return "duplicate", "They say nearly the same."
    if {pair.older.kind, pair.newer.kind} <= {"decision", "rule"} and pair.subject >= _SAME_QUESTION:
        framed = len(shared) >= max(_SAME_FRAME * min(len(older.words), len(newer.words)), 2)
        alike_enough = pair.wording >= _LIKE_WORDING and (framed or telling)
        if alike_enough and (difference or (pair.subject >= _SURELY_SAME_QUESTION and not one_way)):
            return "conflict", f"They are about the same thing, {difference or 'and settle it in different words'}."
    if len(telling) > 1 or (telling and pair.subject >= _SAME_QUESTION):
        return "connection", f"Said in different conversations, and both mention {', '.join(telling[:3])}."
    return None


def _stem(word: str) -> str:
    return "".join(terms(word)[-1:]) if word.isascii() else word


def _difference(older: Wording, newer: Wording) -> str | None:
    gone, come = ([a.names[key] for key in a.names if key not in b.names] for a, b in ((older, newer), (newer, older)))
    if older.numbers and newer.numbers and older.numbers != newer.numbers:
        return f"but one says {', '.join(older.numbers[:3])} and the other {', '.join(newer.numbers[:3])}"
    if gone and come:
        return f"but one names {gone[0]} and the other {come[0]}"
    return "but only one says not to" if older.negated != newer.negated else None

"""Comparing sentences by the words that carry their meaning."""

import re
from collections.abc import Collection

BLANK = "[…]"
_KANJI, _KATAKANA, _HIRAGANA = "\u3400-\u9fff々", "\u30a1-\u30faー\uff66-\uff9f", "\u3041-\u309f"
_LETTER = rf"[^\W_{_KANJI}{_KATAKANA}{_HIRAGANA}]"
_WORD = re.compile(rf"[{_KANJI}]+|[{_KATAKANA}]+|[{_HIRAGANA}]+|{_LETTER}+")
_GRAMMAR = re.compile(rf"[{_HIRAGANA}]+|[a-z]{{1,2}}|.")
_MARKER = re.compile(r"\[REDACTED:\w+\]")
_COMMON = frozenset(
    """about after again all also always and any are because been before but can could did does doing don done for from
    get got had has have her here him his how instead into its just let like make may more must need never not now off
    okay only our out over she should since some still sure than that the their them then there these they this those
    too use used uses using very want was were what when where which while who why will with would yes you
    your""".split()  # noqa: SIM905
)
_RESTATED_SHARE = 0.6


def all_words(text: str) -> set[str]:
    return set(_WORD.findall(_MARKER.sub(" ", text).lower()))


def content_words(text: str) -> set[str]:
    return {word for word in all_words(text) - _COMMON if not _GRAMMAR.fullmatch(word)}


def restates(sentence: set[str], fact: set[str]) -> bool:
    """Most of the fact's content words are there, and they are a good part of the sentence."""
    shared = len(sentence & fact)
    return shared >= max(2, _RESTATED_SHARE * len(fact)) and shared >= (1 - _RESTATED_SHARE) * len(sentence)


def blank_out(text: str, words: Collection[str], even_within: Collection[str] = ()) -> str:
    """Replaces whole `words`, and any word that contains one of `even_within`."""

    def replace(found: re.Match[str]) -> str:
        word = found[0].lower()
        hit = not _MARKER.fullmatch(found[0]) and (word in words or any(part in word for part in even_within))
        return BLANK if hit else found[0]

    blanked = re.sub(f"{_MARKER.pattern}|{_WORD.pattern}", replace, text)
    return text if blanked == text else re.sub(rf"{re.escape(BLANK)}(?:[ _-]?{re.escape(BLANK)})+", BLANK, blanked)

"""Trims and joins sentences into the words of a fact."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from engine.retain.extract.layout import Sentence
from engine.terms import terms

_FILLER = re.compile(
    r"(?:(?:ok(?:ay)?|so|and|also|oh|ah|ugh|hmm+|well|yeah|yep|yes|nah|nope|right|btw|then|alright|actually|yikes|fyi"
    r"|separately|unrelated|other thing|next)(?:[,.:!]\s*|\s+)|no[,.!]\s*"
    r"|(?:あ|うん|はい|いや|じゃあ|そうそう|なるほど|次|つぎ|別件)[、。 ]|(?:あと(?!で)|ついでに|それと|ちなみに"
    r"|じゃあ|いや)、?)+",
    re.IGNORECASE,
)
_BECAUSE = re.compile(r",? (?:because|since|'?cause|cuz|so that|(?=otherwise ))\s*|, (?=so )", re.IGNORECASE)
_CONCLUDING = re.compile(
    r"so (?:i (?:guess|think) )?(?=we should|we could|we'll|let'?s|i'd|i would|use )", re.IGNORECASE
)
_TRAILING_BECAUSE = re.compile(r"[、 ]([^、]{4,120}(?:から|ので|[いるだた]し|ため)(?:ね|さ|です)?。?)$")
_OFFER = re.compile(
    r"(?:^If you (?:want|like), I can|\bI(?: would|['’]d)? (?:suggest|recommend|propose)(?: that we| we)?"
    r"|\bI(?:['’]d| would)(?! like| rather| lean| say| pick| adopt that)|^(?:Or )?[Ww]e could|^(?:Shall|Should) (?:I"
    r"|we)|^Want me to|^My recommendation(?: is|:)|^Would you like me to|^The other (?:way|route"
    r"|option) is to) (?:also |now )?"
)
_CLAUSE_END = re.compile(r"[,;:、。—]")


@dataclass(frozen=True, slots=True)
class Piece:
    """Words taken from one sentence."""

    text: str
    source: Sentence
    whole: bool = True  # false when clipped, so that the rest must stay recallable elsewhere


def piece(sentence: Sentence) -> Piece:
    return Piece(without_filler(sentence.text), sentence)


def without_filler(text: str) -> str:
    filler = _FILLER.match(text)
    return text[filler.end() :] or text if filler else text


def as_decided(proposal: str) -> str:
    """Takes the agent out of its proposal, which is now the user's decision: "I'd use X" becomes "Use X"."""
    text = without_filler(proposal)
    if not (offer := _OFFER.search(text)) or not text[offer.end() :]:
        return text
    rest = text[offer.end() :].rstrip("?")
    return text[: offer.start()] + (rest if offer.start() else rest[0].upper() + rest[1:])


def split_reason(text: str) -> tuple[str, str]:
    """A statement, and the clause of it that says why, which may be empty."""
    if (because := _BECAUSE.search(text, 2)) and _splits_cleanly(text, because):
        opening, closing = text[: because.start()], text[because.end() :]
        concluded = _CONCLUDING.match(closing)
        return (closing[concluded.end() :], opening) if concluded else (opening, closing)
    if because := _TRAILING_BECAUSE.search(text, 2):
        return text[: because.start()], because[1]
    return text, ""


def _splits_cleanly(text: str, because: re.Match[str]) -> bool:
    return text[because.end() :].count(" ") > 1 and text[because.start() - 1] != ":"


def clip(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    ends = [end.start() for end in _CLAUSE_END.finditer(text, room * 3 // 4, room)]
    space = text.rfind(" ", room // 2, room)
    return text[: ends[-1] if ends else space if space > 0 else room - 1].rstrip() + "…"


def fit(pieces: Iterable[Piece], room: int, shortest: int = 70) -> list[Piece]:
    """As many pieces as there is room for, in order. One is clipped if at least `shortest` characters of it remain."""
    kept = []
    for each in pieces:
        if len(each.text) <= room:
            kept.append(each)
        elif room >= shortest:
            kept.append(Piece(clip(each.text, room), each.source, whole=False))
        else:
            continue
        room -= len(kept[-1].text) + 2
    return kept


def join(texts: Iterable[str]) -> str:
    joined = ""
    for text in filter(None, texts):
        if not joined or joined[-1] in "。！？":
            joined += text
        elif joined.rstrip("\"')*")[-1:] in ".!?:;,…→—" or text[0] == "→":
            joined += f" {text}"
        else:
            joined += f". {text}" if joined[-1].isascii() and text[0].isascii() else f"。{text}"
    return joined


@lru_cache(maxsize=1024)
def content_words(text: str) -> frozenset[str]:
    return frozenset(term for term in terms(text) if len(term) > 1 and not "ぁ" <= min(term) <= max(term) <= "ん")


def figures(text: str) -> set[str]:
    return set(re.findall(r"\d+", text))


def overlap(words: frozenset[str], others: frozenset[str]) -> float:
    """The share of `words` that are among `others`."""
    return len(words & others) / len(words) if words else 0.0


def amount(words: frozenset[str]) -> float:
    """About how many words these are. A Japanese one is cut into several pairs of characters."""
    return sum([1 if word.isascii() else 0.6 for word in words])


def is_terse(text: str) -> bool:
    """Too short to name its own subject."""
    return len(text.encode()) < 36

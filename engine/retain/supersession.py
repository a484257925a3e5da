"""Finds where the user changed their mind."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.pacing import give_way
from engine.retain.entities import entity_key, find_entities
from engine.retain.extract import cues
from engine.retain.extract.reader import Evidence, crossed, judge
from engine.retain.extract.wording import content_words
from engine.values import Kind

Vectors = NDArray[np.float32]

REPLACED = 0.6
_SHORTLIST = 4  # earlier decisions, by meaning and again by words
_NEIGHBOURS = 5
# What a bank is taken to be like until it has enough decisions to tell.
_IMAGINED = 8
_USUAL_COSINE = 0.62
_IMAGINED_NEIGHBOURS = np.linspace(0.05, 0.15, _NEIGHBOURS)
_GROWN = 16  # decisions
_COMMON = 50  # a word in more decisions than this is not looked up
_ONE_TELLING_WORD = 0.5
_AT_ONCE = ("alike", "share of words", "RETIRING", "another figure")
_FIGURE = re.compile(r"(\d[\d,.]*)\s?([a-z/%]{1,3}|[^\x00-\x7fぁ-ん、。])", re.IGNORECASE)
_NAME = r"[A-Za-z][\w.-]{1,40}"
_DROPPED = re.compile(
    r"\b(?:drop|ditch|scrap|replace|forget|instead of|rather than|rid of|no more|from(?= \S+ to )) "
    rf"(?:the )?({_NAME})|({_NAME})(?: (?:is out|is gone|has to go|was a mistake)"
    r"| ?[はを]?(?:もう)?(?:やめ|廃止|捨て|から|じゃなく|ではなく))",
    re.IGNORECASE | re.ASCII,
)
_CLAUSE = re.compile(r"[.,;:。、→] ?")


@dataclass(frozen=True, slots=True)
class Candidate:
    id: str
    kind: Kind
    text: str
    reason: str | None
    context: str
    conversation: int
    superseded_by: str | None = None


def find_successors(
    candidates: Sequence[Candidate], vectors: tuple[Vectors, Vectors] | None, since: int = 0, judges: Any = None
) -> dict[str, str]:
    """Maps a fact's id to that of the fact that directly replaces it.

    Candidates come oldest first. `vectors` are the default model's, of their texts and of their topics.
    Those before `since` have been judged already, and keep what they replace.
    """
    places = {each.id: place for place, each in enumerate(candidates[:since])}
    successors = {
        places[each.id]: places[each.superseded_by] for each in candidates[:since] if each.superseded_by in places
    }
    successors = {older: newer for older, newer in successors.items() if older < newer}
    question = "replaces" if vectors else "replaces, by words"
    for newer, rivals in weigh_pairs(candidates, vectors, since):
        chances = {older: judge(question, seen, judges) + _is_plain(seen) for older, seen in rivals.items()}
        older = max(chances, key=chances.__getitem__)
        if chances[older] > REPLACED:
            while older in successors:  # what it replaces is the subject's latest decision
                older = successors[older]
            successors[older] = newer
    return {candidates[older].id: candidates[newer].id for older, newer in successors.items()}


def weigh_pairs(
    candidates: Sequence[Candidate], vectors: tuple[Vectors, Vectors] | None, since: int = 0
) -> Iterator[tuple[int, dict[int, Evidence]]]:
    """For each decision, the earlier ones that it might replace, with the evidence."""
    words = _Words(candidates)
    meanings = _Meanings(*vectors) if vectors else None
    for newer, later in enumerate(candidates[since:], since):
        give_way()
        shared = words.shared_with_earlier(newer)
        shortlist = {
            *sorted(shared, key=lambda older: -shared[older])[:_SHORTLIST],
            *(meanings.nearest(newer) if meanings else ()),
        }
        rivals = {}
        for older in sorted(shortlist):
            earlier = candidates[older]
            evidence = words.evidence(older, newer) | (meanings.evidence(older, newer) if meanings else {})
            evidence["words lead"] = shared.get(older, 0) >= max(shared.values(), default=1)
            evidence |= cues.found(later.text, ("RETIRING", "EXCEPTION", "STANDING", "UNIVERSAL"))
            evidence |= {
                "agent changed it": bool(cues.CHANGING.search(f"{later.text} {later.context}")),
                "trouble": bool(cues.TROUBLE.search(later.reason or "")),
                "a rule": "rule" in (earlier.kind, later.kind),
                "old has a reason": bool(earlier.reason),
                "old length": _length(earlier),
                "new has a reason": bool(later.reason),
                "new length": _length(later),
                "bank size": math.log(min(len(candidates), _GROWN) / _GROWN),
                "same conversation": earlier.conversation == later.conversation,
            }
            if evidence["keeps its words"] > max(evidence["retires its words"], _ONE_TELLING_WORD):
                continue  # an exception, which says that the earlier decision stands
            if evidence["same conversation"]:  # neighbours share their context, whatever they are about
                evidence |= crossed("at once", {name: evidence.get(name, 0) for name in _AT_ONCE})
            rivals[older] = evidence
        if rivals:
            yield newer, rivals


def _is_plain(evidence: Evidence) -> bool:
    """It gives up by name what the earlier one chose."""
    return evidence["drops its choice"] > _ONE_TELLING_WORD


def _length(fact: Candidate) -> float:
    return math.log(max(len(f"{fact.text}{fact.reason or ''}".encode()), 40) / 150)


class _Words:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._wordings = [_wording_of(each) for each in candidates]
        self._holders: dict[str, list[int]] = {}
        self._rarity = cache(self._measure_rarity)
        for place, wording in enumerate(self._wordings):
            for word in wording.around:
                self._holders.setdefault(word, []).append(place)

    def shared_with_earlier(self, newer: int) -> dict[int, float]:
        shared: dict[int, float] = {}
        for word in sorted(self._wordings[newer].around):
            if len(holders := self._holders[word]) <= _COMMON:
                rarity = self._rarity(word)
                shared |= {older: shared.get(older, 0) + rarity for older in holders if older < newer}
        return shared

    def evidence(self, older: int, newer: int) -> Evidence:
        old, new = self._wordings[older], self._wordings[newer]
        units = {unit for _, unit in old.figures - new.figures} & {unit for _, unit in new.figures - old.figures}
        return {
            "same words": self._weight(old.stated & new.stated),
            "old words around the new": self._share(old.stated, new.around),
            "new words around the old": self._share(new.stated, old.around),
            "share of words": self._share(old.stated, new.stated),
            "share of words around": self._share(old.around, new.around),
            "keeps its words": self._weight(old.stated & new.kept),
            "retires its words": self._weight(old.stated & new.retired),
            "drops its choice": self._weight(old.stated & new.dropped - old.dropped),
            "retires its name": bool(old.names & new.retired),
            "mentions its name": bool(old.names & new.around),
            "another name": bool(old.names - new.names and new.names - old.names),
            "another figure": bool(units),
            "one has no figure": bool(old.figures) != bool(new.figures),
        }

    def _weight(self, words: frozenset[str]) -> float:
        return math.log1p(math.fsum(map(self._rarity, words)))

    def _share(self, words: frozenset[str], others: frozenset[str]) -> float:
        """Long texts have words in common by chance."""
        shared, one, other = (math.fsum(map(self._rarity, each)) for each in (words & others, words, others))
        return 3 * math.sqrt(shared / math.sqrt(one * other)) if shared else 0

    def _measure_rarity(self, word: str) -> float:
        """1 for a word that only two decisions hold. Japanese words are cut into several pairs of characters."""
        total = len(self._wordings) + _IMAGINED
        rarity = math.log(total / len(self._holders[word])) / math.log(total / 2)
        return rarity**2 * (1 if word.isascii() else 0.5)


@lru_cache(maxsize=8192)
def _wording_of(fact: Candidate) -> "_Wording":
    """Remembered, since each new decision is weighed against all the others."""
    give_way()
    return _Wording(fact)


class _Wording:
    """Most decisions are never shortlisted, so most of this is worked out on demand."""

    def __init__(self, fact: Candidate) -> None:
        self._text, self._told = fact.text, f"{fact.text}. {fact.reason or ''}"
        self.around = content_words(f"{self._told} {fact.context}")

    @cached_property
    def stated(self) -> frozenset[str]:
        return content_words(self._text) & self.around

    @cached_property
    def retired(self) -> frozenset[str]:
        """The words beside "drop" or "instead of"."""
        return content_words(" ".join(filter(cues.RETIRING.search, _CLAUSE.split(self._told))))

    @cached_property
    def dropped(self) -> frozenset[str]:
        """The very thing that is given up."""
        return content_words(" ".join(map("".join, _DROPPED.findall(self._text))))

    @cached_property
    def kept(self) -> frozenset[str]:
        """The words beside "stays" or "unchanged"."""
        return content_words(" ".join(filter(cues.EXCEPTION.search, _CLAUSE.split(self._told))))

    @cached_property
    def names(self) -> frozenset[str]:
        return content_words(" ".join(map(entity_key, find_entities(self._text))))

    @cached_property
    def figures(self) -> frozenset[tuple[str, str]]:
        return frozenset((number, unit.lower()) for number, unit in _FIGURE.findall(self._text))


class _Meanings:
    """All of one project's decisions are alike, so cosines are taken around the project's centre."""

    def __init__(self, texts: Vectors, topics: Vectors) -> None:
        self._texts, self._topics = _Centred(texts), _Centred(topics)
        self._neighbours = cache(self._find_neighbours)

    def _find_neighbours(self, place: int) -> Vectors:
        """The cosines of its nearest, the very nearest last."""
        cosines = np.concatenate([np.delete(self._topics.cosines(place), place), _IMAGINED_NEIGHBOURS])
        return np.sort(np.partition(cosines, -_NEIGHBOURS)[-_NEIGHBOURS:])

    def nearest(self, newer: int) -> list[int]:
        return [int(older) for older in np.argsort(-self._topics.cosines(newer)[:newer])[:_SHORTLIST]]

    def evidence(self, older: int, newer: int) -> Evidence:
        alike = self._topics.cosines(newer, older)
        old, new = self._neighbours(older), self._neighbours(newer)
        cosines = {
            "alike": alike,
            "above the crowd": alike - (old.mean() + new.mean()) / 2,
            "behind the old one's nearest": alike - old[-1],
            "behind the new one's nearest": alike - new[-1],
            "texts alike": self._texts.cosines(newer, older),
        }
        return {name: 10 * float(cosine) for name, cosine in cosines.items()}


class _Centred:
    def __init__(self, vectors: Vectors) -> None:
        self._vectors = vectors
        others = len(vectors) - 1 + _IMAGINED
        self._usual = (vectors @ vectors.sum(axis=0) - 1 + _IMAGINED * _USUAL_COSINE) / others
        self._mean = (self._usual.sum() + _IMAGINED * _USUAL_COSINE) / (others + 1)
        self._lengths = np.sqrt(np.maximum(1 - 2 * self._usual + self._mean, 0.01))

    def cosines(self, one: int, others: int | slice = slice(None)) -> Vectors:
        products = np.einsum("...d,d", self._vectors[others], self._vectors[one])  # BLAS would spin up threads
        products = products - self._usual[others] - self._usual[one] + self._mean
        return np.asarray(products / self._lengths[others] / self._lengths[one], np.float32)

"""Reads a query once for all four strategies."""

import re
from dataclasses import dataclass
from datetime import datetime

from engine.recall.asking import QUESTION
from engine.recall.concepts import concepts
from engine.recall.passages import find_passages, looks_pasted
from engine.recall.periods import Period, find_periods
from engine.terms import weighted_terms
from engine.text import encodable

_MOST_CHARACTERS = 20_000  # beyond this, the middle of a paste is left unread
_SHORT_BYTES = 320
_REQUEST_WORDS = 6
_CONCEPT = 1.6  # against 1 for a word
_REQUEST_CONCEPTS = 6
_PASTED_WORDS = 0.5
_PASTED_TERMS = 60  # from its two ends
_TERSE_WORDS = 3  # "why does this fail?" leaves the subject to what was pasted
_OURS = re.compile(r"\b(?:we|our)\b|っけ|使って[るまい]|うち|決[めま]", re.IGNORECASE)
_TEXTBOOK = re.compile(
    r"\b(?:differences? between|differ from|what (?:does|is|'?s) .{1,40} (?:do|mean|stand for)|^explain)\b"
    r"|の違い|(?:何が|どう)違|とは(?:[？?何]|$)|って(?:何|なに|どういう意味)|使い方",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Question:
    passages: list[str]  # the whole of a short query; of a long one, the parts where the request may be
    terms: dict[str, float]
    periods: list[Period]
    words: float  # in the wordiest passage
    asks: bool
    ours: bool  # it speaks of what "we" do or have decided
    textbook: bool  # it asks what something is or how two things differ, as one might ask of anyone


def read_question(query: str) -> Question:
    query = encodable(query.strip())
    if len(query) > _MOST_CHARACTERS:
        query = f"{query[: _MOST_CHARACTERS // 2]}\n{query[-_MOST_CHARACTERS // 2 :]}"
    long = len(query.encode()) > _SHORT_BYTES
    passages = find_passages(query) if long else [query]
    typed = [each for each in passages if not long or not looks_pasted(each)]
    today = datetime.now().astimezone().date()
    readings = [find_periods(passage, today) for passage in typed]
    periods = [period for found, _ in readings for period in found]
    requests = [rest.strip() or passage for (_, rest), passage in zip(readings, typed, strict=True)]
    if (words := _words(requests)) < _TERSE_WORDS:
        requests += [each for each in passages if each not in typed]
    request = "\n".join(requests)
    terms = _spread(weighted_terms(request), _REQUEST_WORDS)
    terms |= _spread(dict.fromkeys(sorted(concepts(request)), _CONCEPT), _REQUEST_CONCEPTS)
    if long:
        pasted = list(weighted_terms(query).items())
        del pasted[_PASTED_TERMS // 2 : -_PASTED_TERMS // 2]
        terms = _spread(dict(pasted), _PASTED_WORDS) | terms
    asks, ours = bool(QUESTION.search(request)), bool(_OURS.search(request))
    textbook = not ours and bool(_TEXTBOOK.search(request))
    return Question(requests, terms, periods, words if typed else _words(requests), asks, ours, textbook)


def _words(passages: list[str]) -> float:
    return max((sum(weighted_terms(each).values()) for each in passages), default=0)


def _spread(weights: dict[str, float], words: float) -> dict[str, float]:
    """Past that many words each counts for less, since more words also match more by chance."""
    scale = min(1, words / max(sum(weights.values()), 1)) ** 0.5
    return {term: weight * scale for term, weight in weights.items()}

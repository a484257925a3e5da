"""Reads a query once for all four strategies."""

import re
from dataclasses import dataclass
from datetime import datetime

from engine.recall.periods import Period, find_periods
from engine.recall.terms import weighted_terms
from engine.retain.sentences import split_sentences
from engine.text import encodable

_MOST_CHARACTERS = 20_000  # beyond this, the middle of a paste is left unread
_SHORT_BYTES = 320  # UTF-8 bytes, which make about as many tokens in Japanese as in English
_PASSAGE_BYTES = 200
_REQUEST_WORDS = 6
_PASTED_WORDS = 1
_PASTED_TERMS = 200
_ASKS = re.compile(r"[?？]\s*$")


@dataclass(frozen=True, slots=True)
class Question:
    passages: list[str]  # the whole of a short query; of a long one, the parts where the request may be
    terms: dict[str, float]
    periods: list[Period]


def read_question(query: str) -> Question:
    query = encodable(query.strip())
    if len(query) > _MOST_CHARACTERS:
        query = f"{query[: _MOST_CHARACTERS // 2]}\n{query[-_MOST_CHARACTERS // 2 :]}"
    passages = [query] if len(query.encode()) <= _SHORT_BYTES else _requests(query)
    today = datetime.now().astimezone().date()
    readings = [find_periods(passage, today) for passage in passages]
    periods = [period for found, _ in readings for period in found]
    timeless = [rest.strip() or passage for (_, rest), passage in zip(readings, passages, strict=True)]
    terms = _spread(weighted_terms("\n".join(timeless)), _REQUEST_WORDS)
    if passages != [query]:
        pasted = list(weighted_terms(query).items())
        del pasted[_PASTED_TERMS // 2 : -_PASTED_TERMS // 2]
        terms = _spread(dict(pasted), _PASTED_WORDS) | terms
    return Question(timeless, terms, periods)


def _spread(weights: dict[str, float], words: float) -> dict[str, float]:
    """Past that many words each counts for less, since more words also match more by chance."""
    scale = min(1, words / max(sum(weights.values()), 1)) ** 0.5
    return {term: weight * scale for term, weight in weights.items()}


def _requests(query: str) -> list[str]:
    """People write their request before or after what they paste, or put it as a question."""
    sentences = [each.strip() for each in split_sentences(query) if each.strip()]
    opening = _head(" ".join(_fitting(sentences)))
    closing = " ".join(reversed(_fitting(sentences[::-1]))).encode()[-_PASSAGE_BYTES:].decode(errors="ignore")
    questions = [each for each in sentences[1:-1] if _ASKS.search(each) and each not in opening + closing]
    return list(dict.fromkeys([opening, closing, *map(_head, questions[-1:])]))


def _fitting(sentences: list[str]) -> list[str]:
    size = 0
    for count, sentence in enumerate(sentences):
        if count and size + len(sentence.encode()) > _PASSAGE_BYTES:
            return sentences[:count]
        size += len(sentence.encode())
    return sentences


def _head(text: str) -> str:
    return text.encode()[:_PASSAGE_BYTES].decode(errors="ignore")

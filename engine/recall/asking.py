"""Tells the notes in which a user only asked for something. People ask again and again, and asking answers nothing."""

import re

from engine.retain.sentences import split_sentences
from engine.terms import terms
from engine.values import Fact

_NOT_SPOKEN = ("manual", "document", "git")
_REPEATED = 0.6  # the share of a note's terms that a query must hold to be the same request
QUESTION = re.compile(
    r"[?？](?![a-z=&.])|^(?:how (?:do|should|can)|what(?:'?s| is| do| did| should)|which|why (?:is|do|did))\b"
    r"|(?:っけ|ですか|ますか)。?\s*$",
    re.IGNORECASE | re.MULTILINE,
)
_REQUEST = re.compile(
    r"^(?:(?:ok|okay|now|also|and|so|then|next),? )*(?:please|(?:can|could|would) you|i (?:want|need)|we need"
    r"|let'?s|help|add|write|create|make|fix|implement|build|update|run|check|show|explain|look"
    r"|set up|review|find|rename)\b"
    r"|(?:[てで]|ほしい|欲しい|たい|ください|お願い(?:します)?)[。！!]?\s*$",
    re.IGNORECASE,
)


def only_asks(fact: Fact) -> bool:
    sentences = _spoken_note(fact)
    return bool(sentences) and all(QUESTION.search(each) or _REQUEST.search(each) for each in sentences)


def repeats(fact: Fact, query_terms: set[str]) -> bool:
    """Whether the user asked much the same as the query here."""
    if not any(QUESTION.search(each) or _REQUEST.search(each) for each in _spoken_note(fact)):
        return False
    own = set(terms(fact.text))
    return len(own & query_terms) >= _REPEATED * len(own)


def _spoken_note(fact: Fact) -> list[str]:
    if (fact.kind, fact.author) != ("note", "user") or fact.source.agent in _NOT_SPOKEN or fact.edited or fact.reason:
        return []
    return [each.strip() for each in split_sentences(fact.text) if each.strip()]

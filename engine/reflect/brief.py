"""The answer that needs no LLM: what holds now on a subject, why, what it replaced, and what is connected to it."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from engine.bank import Bank
from engine.errors import NotFoundError
from engine.recall.relevance import WORTH_INJECTING
from engine.reflect.citations import Citations, quoted
from engine.reflect.values import Answer
from engine.retain.entities import entity_key
from engine.terms import terms, weighted_terms
from engine.values import Fact, Hit

UNKNOWN = "This bank holds nothing on that."
_NAMED_SHARE = 0.8  # of the question's words: a fact with these is on the subject, however short the question
_NEAR_THE_BEST = 0.6  # of its score: a related question makes even the stragglers look relevant
_MOST_DECISIONS = 3
_MOST_REPLACED = 3
_MOST_CONNECTED = 4
_LONGEST_CONNECTED = 240


def write_brief(bank: Bank, question: str, hits: Sequence[Hit]) -> Answer:
    asked = weighted_terms(question)
    current = [hit for hit in hits if not hit.fact.superseded_by]
    floor = _NEAR_THE_BEST * max((hit.score for hit in hits), default=0)
    related = [
        hit.fact
        for hit in current
        if (hit.relevance >= WORTH_INJECTING and hit.score >= floor) or _names(hit.fact, asked)
    ]
    if not related:
        return Answer(UNKNOWN, [], known=False)
    decisions = [fact for fact in related if fact.kind in ("decision", "rule")][:_MOST_DECISIONS]
    entities = {entity_key(name) for fact in decisions for name in fact.entities}
    linked = [hit.fact for hit in current if entities.intersection(map(entity_key, hit.fact.entities))]
    others = [fact for fact in dict.fromkeys([*related, *linked]) if fact not in decisions]
    # Notes are many, and would crowd out the lessons and decisions that matter more.
    connected = sorted(others, key=lambda fact: bool(decisions) and fact.kind == "note")[:_MOST_CONNECTED]

    cite = Citations()
    lines = ["Decided" if decisions else "No decision or rule was found on that."]
    for fact in decisions:
        lines += [f"- {quoted(fact.text)} ({day_of(fact)}) {cite(fact)}", *_why(fact, "  ")]
        for older in replaced_by(bank, fact):
            lines += [f"  Replaced: {quoted(older.text)} ({day_of(older)}) {cite(older)}", *_why(older, "    ")]
    if connected:
        lines += ["", "Connected"]
    for fact in connected:
        origin = f"{fact.kind}, {fact.author}, {day_of(fact)}"
        lines += [f"- {_shortened(quoted(fact.text))} ({origin}) {cite(fact)}", *_why(fact, "  ")]
    return Answer("\n".join(lines), cite.facts)


def replaced_by(bank: Bank, fact: Fact) -> list[Fact]:
    """The latest first."""
    with suppress(NotFoundError):  # deleted since it was recalled
        earlier = [each for each in bank.detail(fact.id).timeline if each.superseded_by and not each.muted]
        return earlier[::-1][:_MOST_REPLACED]
    return []


def day_of(fact: Fact) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(fact.said_at))


def _why(fact: Fact, indent: str) -> Iterator[str]:
    if fact.reason and fact.reason not in fact.text:
        yield f"{indent}Why: {quoted(fact.reason)}"


def _names(fact: Fact, asked: dict[str, float]) -> bool:
    held = set(terms(" ".join([fact.text, fact.reason or "", *fact.entities])))
    return bool(asked) and sum(asked[term] for term in held & asked.keys()) >= _NAMED_SHARE * sum(asked.values())


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CONNECTED else re.sub(r" \w{0,20}$", "", text[:_LONGEST_CONNECTED]) + "…"

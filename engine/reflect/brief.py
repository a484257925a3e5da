"""The answer that needs no LLM: what holds now on a subject, why, what it replaced, and what is connected to it."""

import re
from collections.abc import Iterator, Sequence

from sqlalchemy import text

from engine.bank import Bank
from engine.dates import local_day
from engine.local_bank import LocalBank
from engine.recall.relevance import WORTH_INJECTING
from engine.reflect.citations import Citations, quoted
from engine.store.facts import facts_by_row
from engine.terms import terms, weighted_terms
from engine.values import Answer, Fact, Hit

UNKNOWN = "Nothing was found on that in this bank."
_NAMED_SHARE = 0.8  # of the question's words: a fact with these is on the subject, however short the question
_NEAR_THE_BEST = 0.6  # of its score: a related question makes even the stragglers look relevant
_MOST_DECISIONS = 3
_MOST_REPLACED = 3
_MOST_CONNECTED = 4
_LONGEST_CONNECTED = 240
# The words of asking, which are no part of the subject.
_ASKING = re.compile(
    r"\b(?:decid\w+|decisions?|agreed?|settled?|cho(?:o?se|ice)|know|remember|tell|explain|regarding|us(?:e|ing))\b"
    r"|について|に関して|何|どう|なぜ|[決き]め(?:ました|た|る)|決まった|決定|教えて|だっけ|ですか",
    re.IGNORECASE,
)
# Only a few steps back: a decision that was often revised has a long chain.
_EARLIER = text("""
    WITH RECURSIVE earlier(id, row, said_at, muted, steps) AS (
        SELECT :id, NULL, NULL, 1, 0
        UNION SELECT fact.id, fact.row, fact.said_at, fact.muted, steps + 1 FROM earlier
        JOIN fact ON superseded_by = earlier.id AND bank_id + 0 = :bank WHERE steps < :most
    )
    SELECT row FROM earlier WHERE NOT muted ORDER BY said_at DESC LIMIT :most
""")


def write_brief(bank: Bank, question: str, hits: Sequence[Hit]) -> Answer:
    asked = weighted_terms(_ASKING.sub(" ", question))
    current = [hit for hit in hits if not hit.fact.superseded_by]
    floor = _NEAR_THE_BEST * max((hit.score for hit in hits), default=0)
    named: set[str | None] = set()
    for fact in (hit.fact for hit in reversed(hits)):  # a replaced fact comes after its successor
        if fact.id in named or _names(fact, asked):
            named |= {fact.id, fact.superseded_by}
    related = [
        hit.fact for hit in current if (hit.relevance >= WORTH_INJECTING and hit.score >= floor) or hit.fact.id in named
    ]
    if not related:
        return Answer(UNKNOWN, [], known=False)
    decisions = [fact for fact in related if fact.kind in ("decision", "rule")][:_MOST_DECISIONS]
    names = list(filter(None, (set(terms(name)) for fact in decisions for name in fact.entities)))
    linked = [hit.fact for hit in current if any(map(_terms_of(hit.fact).issuperset, names))]
    others = [fact for fact in dict.fromkeys([*related, *linked]) if fact not in decisions]
    # Notes are many, and would crowd out the lessons and decisions that matter more.
    connected = sorted(others, key=lambda fact: bool(decisions) and fact.kind == "note")[:_MOST_CONNECTED]

    cite = Citations()
    lines = ["Decided" if decisions else "No decision or rule was found on that."]
    for fact in decisions:
        lines += [f"- {_dated(fact)} {cite(fact)}", *_why(fact, "  ")]
        for older in _replaced_by(bank, fact):
            lines += [
                f"  Replaced: {_dated(older)} {cite(older)}",
                *_why(older, "    "),
            ]
    if connected:
        lines += ["", "Connected"]
    for fact in connected:
        origin = f"{fact.kind}, {fact.author}, {local_day(fact.said_at)}"
        lines += [f"- {_shortened(quoted(fact.text))} ({origin}) {cite(fact)}", *_why(fact, "  ")]
    return Answer("\n".join(lines), cite.facts)


def _replaced_by(bank: Bank, fact: Fact) -> list[Fact]:
    """The latest first. A server keeps no such history."""
    if not isinstance(bank, LocalBank):
        return []
    with bank.database.reading() as connection:
        rows = connection.scalars(_EARLIER, {"bank": bank.id, "id": fact.id, "most": _MOST_REPLACED}).all()
        return list(facts_by_row(connection, rows).values())


def _dated(fact: Fact) -> str:
    return f"{quoted(fact.text)} ({local_day(fact.said_at)})"


def _why(fact: Fact, indent: str) -> Iterator[str]:
    if fact.reason and fact.reason not in fact.text:
        yield f"{indent}Why: {quoted(fact.reason)}"


def _terms_of(fact: Fact) -> set[str]:
    return set(terms(" ".join([fact.text, fact.reason or "", *fact.entities])))


def _names(fact: Fact, asked: dict[str, float]) -> bool:
    held = _terms_of(fact)
    return bool(asked) and sum(asked[term] for term in held & asked.keys()) >= _NAMED_SHARE * sum(asked.values())


def _shortened(words: str) -> str:
    return words if len(words) <= _LONGEST_CONNECTED else re.sub(r" \w{0,20}$", "", words[:_LONGEST_CONNECTED]) + "…"

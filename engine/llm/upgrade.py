"""Stores an LLM's facts in place of the offline facts that say the same. The rest of those stay."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, insert
from sqlmodel import col, select

from engine.retain.derive import derive_again, fact_id, gives_way, settle_facts
from engine.retain.draft import Draft
from engine.retain.retraction import lost_words
from engine.store.changes import Changes
from engine.store.tables import FactRow, SpanRow, TurnRow
from engine.terms import terms
from engine.words import content_words

_SAME_SUBJECT = 1 / 3  # of the words of the shorter of two facts


@dataclass(frozen=True, slots=True, repr=False)
class _Telling:
    fact: Any
    spans: list[Any]
    own: set[int]  # the sentences of its text in its main turn


def store_upgrades(changes: Changes, turns: Sequence[Any], drafts: Sequence[Draft]) -> int:
    """`turns` are as they were when they were sent. Returns how many facts were stored."""
    by_turn: dict[int, list[Draft]] = defaultdict(list)
    for draft in {changes.gist(each.text): each for each in _untouched(changes, turns, drafts)[::-1]}.values():
        by_turn[draft.spans[0].turn].insert(0, draft)
    return sum(_upgrade_turn(changes, turns, turns[index], each) for index, each in sorted(by_turn.items()))


def _untouched(changes: Changes, turns: Sequence[Any], drafts: Sequence[Draft]) -> list[Draft]:
    """Less those that rest on words which were deleted or purged while the model worked."""
    stored = select(TurnRow.id, TurnRow.sentences).where(col(TurnRow.id).in_([turn.id for turn in turns]))
    now = {
        turn_id: each for turn_id, each in changes.connection.execute(stored.filter_by(bank_id=changes.bank_id)).all()
    }
    changed = {index for index, turn in enumerate(turns) if now.get(turn.id) != turn.sentences}
    lost = {word for index in changed for word in lost_words(turns[index].sentences, now.get(turns[index].id, []))}
    return [
        draft
        for draft in drafts
        if changed.isdisjoint(span.turn for span in draft.spans)
        and lost.isdisjoint(content_words(" ".join([draft.text, draft.reason or "", draft.context, *draft.entities])))
    ]


def _upgrade_turn(changes: Changes, turns: Sequence[Any], turn: Any, drafts: list[Draft]) -> int:
    tellings = _tellings(changes, turn.id)
    drafts = [draft for draft in drafts if not any(_must_yield(draft, telling) for telling in tellings)]
    reworded = {sentence for draft in drafts for sentence in _own(draft)}
    displaced = [each for each in tellings if gives_way(each.fact.kind, [at in reworded for at in each.own])]
    rows = [each.fact.row for each in displaced]
    changes.connection.execute(delete(SpanRow).where(col(SpanRow.saying) == turn.id, col(SpanRow.fact_row).in_(rows)))
    settle_facts(changes, rows)
    repeats = changes.connection.execute(select(SpanRow).where(col(SpanRow.fact_row).in_(rows))).all()
    gone = [each for each in displaced if each.fact.row not in {span.fact_row for span in repeats}]
    # A fact that was also said elsewhere is made again from there alone, or it would keep this turn's reason for good.
    derive_again(changes, {span.saying for span in repeats})
    for draft in drafts:
        _add(changes, turns, draft, next((each for each in gone if each.own & _own(draft)), None))
    return len(drafts)


def _tellings(changes: Changes, turn_id: int) -> list[_Telling]:
    spans = changes.connection.execute(select(SpanRow).where(SpanRow.saying == turn_id)).all()
    facts = changes.connection.execute(select(FactRow).where(col(FactRow.row).in_({s.fact_row for s in spans}))).all()
    told = [(fact, [span for span in spans if span.fact_row == fact.row]) for fact in facts]
    return [
        _Telling(fact, its, {s.sentence for s in its if s.turn_id == turn_id and (fact.pinned or not s.is_reason)})
        for fact, its in told
    ]


def _own(draft: Draft) -> set[int]:
    return {span.sentence for span in draft.spans if span.turn == draft.spans[0].turn and not span.is_reason}


def _must_yield(draft: Draft, telling: _Telling) -> bool:
    """To what the user shaped, and to a decision that it would demote or replace with something else."""
    fact = telling.fact
    if not telling.own & _own(draft):
        return False
    if fact.pinned or fact.by_llm:
        return True
    ours, theirs = set(terms(draft.text)), set(terms(fact.text))
    demotes = draft.kind == "note" or (draft.kind == "lesson" and fact.kind != "lesson")
    return fact.kind != "note" and (demotes or len(ours & theirs) < _SAME_SUBJECT * min(len(ours), len(theirs)))


def _add(changes: Changes, turns: Sequence[Any], draft: Draft, earlier: _Telling | None) -> None:
    """It takes over the id of the fact that it upgrades, and whatever that knew and the model left out."""
    turn = turns[draft.spans[0].turn]
    spans = {(turns[span.turn].id, span.sentence): span.is_reason for span in draft.spans}
    own_id, reason, context, successor = fact_id(turn.uuid, draft.spans[0].sentence), draft.reason, draft.context, None
    if earlier:
        own_id, context = earlier.fact.id, f"{context} {earlier.fact.context}".strip()
        reason, successor = reason or earlier.fact.reason, earlier.fact.superseded_by
        if reason != draft.reason:
            spans = {(span.turn_id, span.sentence): True for span in earlier.spans if span.is_reason} | spans
    while changes.connection.scalar(select(FactRow.row).filter_by(bank_id=changes.bank_id, id=own_id)):
        own_id = fact_id(own_id)
    words = {"text": draft.text, "reason": reason, "context": context, "entities": list(draft.entities)}
    origin = {"author": draft.author, "turn_id": turn.id, "said_at": turn.said_at, "by_llm": True}
    row = changes.add_fact(id=own_id, kind=draft.kind, superseded_by=successor, **words, **origin)
    cited = [{"turn_id": turn_id, "sentence": at, "is_reason": is_reason} for (turn_id, at), is_reason in spans.items()]
    changes.connection.execute(insert(SpanRow).values(fact_row=row, saying=turn.id), cited)
    changes.record("worded by the LLM", own_id)

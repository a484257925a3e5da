"""Makes the stored facts of some turns agree with what the extractor says of them."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, insert, update
from sqlmodel import col, select

from engine.pacing import give_way
from engine.retain.draft import EXTRACTOR_VERSION, REACH, Draft, StoredTurn
from engine.retain.extract import extract
from engine.store.changes import Changes
from engine.store.facts import among
from engine.store.handovers import echo_of_memory
from engine.store.tables import FactRow, SpanRow, TurnRow
from engine.store.turns import exchanges

_Sentences = set[tuple[int, int]]  # (turn, index)
_TOLD = exists().where(col(SpanRow.fact_row) == FactRow.row)
_IN_BANK = col(FactRow.bank_id) == bindparam("bank")
_AS_SAID = ~col(FactRow.edited) & ~col(FactRow.by_llm)
_TWINS = select(FactRow).where(_IN_BANK, FactRow.gist == bindparam("gist"), _TOLD, _AS_SAID)
_HOLDER = select(FactRow.row, _TOLD.label("told")).where(_IN_BANK, FactRow.id == bindparam("id"))
_ADD_SPAN = insert(SpanRow).prefix_with("OR IGNORE")


def fact_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def draft_facts(window: Sequence[Any]) -> list[Draft]:
    return extract([StoredTurn(turn.role, turn.via, tuple(turn.sentences), tuple(turn.paths)) for turn in window])


def derive_new(changes: Changes, conversation_id: int, first: int, last: int) -> None:
    """Extracts new exchanges and those that they bear on."""
    window = exchanges(changes.connection, conversation_id, first - 2 * REACH, last + 2 * REACH)
    sayings = {
        turn.id
        for turn in window
        if turn.conversation_id == conversation_id and first - REACH <= turn.exchange <= last + REACH
    }
    store_drafts(changes, window, draft_facts(window), sayings)


def derive_again(changes: Changes, turn_ids: Collection[int]) -> None:
    """Replaces these turns' facts now, for when words that they hold have been erased."""
    for turn in changes.connection.execute(select(TurnRow).where(among(TurnRow.id, turn_ids))).all():
        window = exchanges(changes.connection, turn.conversation_id, turn.exchange - REACH, turn.exchange + REACH)
        store_drafts(changes, window, draft_facts(window), {turn.id})


def store_drafts(changes: Changes, window: Sequence[Any], drafts: Sequence[Draft], sayings: Collection[int]) -> None:
    """Stores the drafts whose main turn is among `sayings`, in place of what those turns gave before."""
    unsettled, claimed, reworded = _release(changes, sayings)
    conversations = {turn.conversation_id for turn in window if turn.id in sayings}
    echoes = {conversation: echo_of_memory(changes.connection, conversation) for conversation in conversations}
    for draft in drafts:
        give_way()
        turn = window[draft.spans[0].turn]
        if turn.id not in sayings or (turn.id, draft.spans[0].sentence) in claimed:
            continue
        own = [span.sentence for span in draft.spans if span.turn == draft.spans[0].turn and not span.is_reason]
        if gives_way(draft.kind, [(turn.id, sentence) in reworded for sentence in own]):
            continue
        if turn.role == "agent" and echoes[turn.conversation_id](draft.text, turn.said_at):
            continue
        if row := _merge_into_earlier(changes, draft):
            unsettled.add(row)
        else:
            unsettled.discard(row := _store_alone(changes, draft, turn))
        telling = {"fact_row": row, "saying": turn.id}
        spans = [
            {**telling, "turn_id": window[span.turn].id, "sentence": span.sentence, "is_reason": span.is_reason}
            for span in draft.spans
        ]
        changes.connection.execute(_ADD_SPAN, spans)
    settle_facts(changes, sorted(unsettled))
    extracted = update(TurnRow).where(col(TurnRow.id).in_(sayings))
    changes.connection.execute(extracted.values(extraction=EXTRACTOR_VERSION))


def gives_way(kind: str, reworded: Sequence[bool]) -> bool:
    """Whether an offline fact yields, given which of its sentences an LLM's fact stands for. A note may say more."""
    return any(reworded) and (kind != "note" or all(reworded))


def settle_facts(changes: Changes, rows: Collection[int]) -> None:
    """After tellings were removed: a fact with none left goes, and any other is dated by its latest."""
    for row in rows:
        tellings = select(TurnRow.id, TurnRow.said_at).join(SpanRow, col(SpanRow.saying) == TurnRow.id)
        newest = tellings.where(SpanRow.fact_row == row).order_by(col(TurnRow.said_at).desc(), col(TurnRow.uuid))
        if latest := changes.connection.execute(newest.limit(1)).first():
            changes.update_fact(row, turn_id=latest.id, said_at=latest.said_at)
        else:
            changes.remove_facts([row])


def _release(changes: Changes, sayings: Collection[int]) -> tuple[set[int], _Sentences, _Sentences]:
    """Unties facts from these turns. Returns them, and the sentences that pinned facts and an LLM's stand for."""
    theirs = col(SpanRow.saying).in_(sayings)
    tied = select(SpanRow, FactRow.pinned, FactRow.by_llm).join(FactRow).where(theirs)
    spans = changes.connection.execute(tied).all()
    released = {span.fact_row for span in spans if not (span.pinned or span.by_llm)}
    if released:
        changes.connection.execute(delete(SpanRow).where(theirs, col(SpanRow.fact_row).in_(released)))
    own = [span for span in spans if span.turn_id == span.saying]
    claimed = {(span.turn_id, span.sentence) for span in own if span.pinned}
    return released, claimed, {(span.turn_id, span.sentence) for span in own if span.by_llm and not span.is_reason}


def _merge_into_earlier(changes: Changes, draft: Draft) -> int | None:
    """The fact that this draft repeats, if any. It gains the draft's reason if it had none."""
    twins = changes.connection.execute(_TWINS, {"bank": changes.bank_id, "gist": changes.gist(draft.text)}).all()
    for twin in twins:
        same_reason = not draft.reason or not twin.reason or draft.reason == twin.reason
        if same_reason and (draft.kind, draft.author) == (twin.kind, twin.author):
            changes.update_fact(twin.row, reason=twin.reason or draft.reason)
            return int(twin.row)
    return None


def _store_alone(changes: Changes, draft: Draft, turn: Any) -> int:
    fields = {name: getattr(draft, name) for name in ("kind", "text", "reason", "author", "context")}
    fields |= {"entities": list(draft.entities), "turn_id": turn.id, "said_at": turn.said_at}
    own_id = fact_id(turn.uuid, draft.spans[0].sentence)
    while holder := changes.connection.execute(_HOLDER, {"bank": changes.bank_id, "id": own_id}).first():
        if not holder.told:
            changes.update_fact(holder.row, **fields)
            return int(holder.row)
        own_id = fact_id(own_id)  # the id stays with a fact that other turns still tell
    return changes.add_fact(id=own_id, **fields)

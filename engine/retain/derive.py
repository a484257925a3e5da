"""Makes the stored facts of some turns agree with what the extractor says of them."""

import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, exists, insert, update
from sqlmodel import col, select

from engine.retain.draft import REACH, Draft, Embed, StoredTurn
from engine.retain.extract import VERSION, extract
from engine.store.changes import Changes
from engine.store.tables import FactRow, SpanRow, TurnRow
from engine.store.turns import exchanges

# Values of `TurnRow.extraction`. Facts are made at once without the model, and again with it in the background.
WITHOUT_MODEL = VERSION * 2
WITH_MODEL = WITHOUT_MODEL + 1

_TOLD = exists().where(col(SpanRow.fact_row) == FactRow.row)
_IN_BANK = col(FactRow.bank_id) == bindparam("bank")
_TWINS = select(FactRow).where(_IN_BANK, FactRow.gist == bindparam("gist"), _TOLD, ~col(FactRow.edited))
_HOLDER = select(FactRow.row, _TOLD.label("told")).where(_IN_BANK, FactRow.id == bindparam("id"))
_ADD_SPAN = insert(SpanRow).prefix_with("OR IGNORE")


def fact_id(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()


def draft_facts(window: Sequence[Any], embed: Embed | None = None) -> list[Draft]:
    return extract(
        [StoredTurn(turn.role, turn.via, tuple(turn.sentences), tuple(turn.paths)) for turn in window], embed
    )


def derive_new(changes: Changes, conversation_id: int, first: int, last: int) -> None:
    """Extracts new exchanges and those that they bear on, but does not undo the model's better work on the latter."""
    window = exchanges(changes.connection, conversation_id, first - 2 * REACH, last + 2 * REACH)
    sayings = {
        turn.id
        for turn in window
        if turn.conversation_id == conversation_id
        and first - REACH <= turn.exchange <= last + REACH
        and turn.extraction <= WITHOUT_MODEL
    }
    store_drafts(changes, window, draft_facts(window), sayings, WITHOUT_MODEL)


def derive_again(changes: Changes, turn_ids: Collection[int]) -> None:
    """Replaces these turns' facts now, for when words that they hold have been erased."""
    for turn in changes.connection.execute(select(TurnRow).where(col(TurnRow.id).in_(turn_ids))).all():
        window = exchanges(changes.connection, turn.conversation_id, turn.exchange - REACH, turn.exchange + REACH)
        store_drafts(changes, window, draft_facts(window), {turn.id}, WITHOUT_MODEL)


def store_drafts(
    changes: Changes, window: Sequence[Any], drafts: Sequence[Draft], sayings: Collection[int], extraction: int
) -> None:
    """Stores the drafts whose main turn is among `sayings`, in place of what those turns gave before."""
    unsettled, claimed = _release(changes, sayings)
    for draft in drafts:
        turn = window[draft.spans[0].turn]
        if turn.id not in sayings or (turn.id, draft.spans[0].sentence) in claimed:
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
    changes.connection.execute(update(TurnRow).where(col(TurnRow.id).in_(sayings)).values(extraction=extraction))


def settle_facts(changes: Changes, rows: Collection[int]) -> None:
    """After tellings were removed: a fact with none left goes, and any other is dated by its latest."""
    for row in rows:
        tellings = select(TurnRow.id, TurnRow.said_at).join(SpanRow, col(SpanRow.saying) == TurnRow.id)
        newest = tellings.where(SpanRow.fact_row == row).order_by(col(TurnRow.said_at).desc(), col(TurnRow.uuid))
        if latest := changes.connection.execute(newest.limit(1)).first():
            changes.update_fact(row, turn_id=latest.id, said_at=latest.said_at)
        else:
            changes.remove_facts([row])


def _release(changes: Changes, sayings: Collection[int]) -> tuple[set[int], set[tuple[int, int]]]:
    """Unties facts from these turns. Returns them, and the sentences that a pinned fact already stands for."""
    theirs = col(SpanRow.saying).in_(sayings)
    spans = changes.connection.execute(select(SpanRow, FactRow.pinned).join(FactRow).where(theirs)).all()
    released = {span.fact_row for span in spans if not span.pinned}
    if released:
        changes.connection.execute(delete(SpanRow).where(theirs, col(SpanRow.fact_row).in_(released)))
    return released, {(span.turn_id, span.sentence) for span in spans if span.pinned and span.turn_id == span.saying}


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

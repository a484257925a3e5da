"""Brings back text that a since loosened rule had redacted or blocked."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlalchemy import String, exists, func, type_coerce
from sqlmodel import col, select

from engine.defense.screen import Screen
from engine.defense.turns import screen_turns
from engine.retain.derive import derive_again
from engine.sources.tail import Bookmark, read_batches
from engine.sources.turn import Transcript, Turn
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among
from engine.store.tables import ConversationRow, FactRow, SpanRow, TombstoneRow, TurnRow

_MARKER = "[REDACTED:"


def restore_turns(database: Database, bank_id: int, transcripts: Sequence[Transcript], dry_run: bool = False) -> int:
    """Returns how many turns change. One that was edited, deleted from or purged in its transcript never does."""
    buried = exists().where(col(TombstoneRow.bank_id) == bank_id, col(TombstoneRow.key) == TurnRow.uuid)
    pinned = exists().where(
        col(SpanRow.turn_id) == TurnRow.id, col(SpanRow.fact_row) == FactRow.row, col(FactRow.pinned)
    )
    stored = type_coerce(TurnRow.sentences, String)
    lacks_words = (stored == "[]") | (func.instr(stored, _MARKER) > 0)
    restorable = select(TurnRow).where(TurnRow.bank_id == bank_id, lacks_words, ~buried, ~pinned)
    with database.reading() as connection:
        censored = {turn.uuid: turn for turn in connection.execute(restorable).all()}
        theirs = among(ConversationRow.id, {turn.conversation_id for turn in censored.values()})
        sessions = set(connection.scalars(select(ConversationRow.session).where(theirs)).all())
    sources = [transcript for transcript in transcripts if transcript.session in sessions]
    originals = {turn.uuid: turn for turn in _reread(database, sources) if turn.uuid in censored}
    changed = {
        censored[turn.uuid].id: turn.sentences
        for turn in screen_turns(database, Screen(database, bank_id), list(originals.values()))
        if turn.digest == censored[turn.uuid].digest
        and turn.sentences
        and "".join(turn.sentences) != "".join(censored[turn.uuid].sentences)
    }
    if changed and not dry_run:
        with database.writing() as connection:
            changes = Changes(database, connection, bank_id)
            turn_ids = [turn.id for turn in connection.execute(restorable.where(among(TurnRow.id, changed))).all()]
            for turn_id in turn_ids:
                changes.rewrite_turn(turn_id, changed[turn_id])
            citing = connection.scalars(select(SpanRow.saying).where(among(SpanRow.turn_id, turn_ids))).all()
            derive_again(changes, {*turn_ids, *citing})
    return len(changed)


def _reread(database: Database, transcripts: Sequence[Transcript]) -> Iterator[Turn]:
    for transcript in transcripts:
        with suppress(OSError):
            for turns, _ in read_batches(transcript, Bookmark(), transcript.path.stat(), database.digest):
                yield from turns

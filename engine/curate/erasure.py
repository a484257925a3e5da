"""Writes a planned erasure: the turns lose the words, and so does everything derived from them."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.curate.echoes import Echoes, Words
from engine.retain.derive import derive_again
from engine.retain.draft import REACH
from engine.retain.retraction import erase_from_turn
from engine.store.changes import Changes
from engine.store.facts import among
from engine.store.tables import FactRow, SpanRow, TombstoneRow, TurnRow
from engine.store.turns import turns_near
from engine.words import blank_out


def bury(changes: Changes, turns: Iterable[Any]) -> None:
    keys = [{"bank_id": changes.bank_id, "key": key} for turn in turns for key in (turn.uuid, turn.digest)]
    if keys:
        changes.connection.execute(insert(TombstoneRow).on_conflict_do_nothing(), keys)


def write_words(changes: Changes, turn_id: int, words: Words) -> None:
    erase_from_turn(changes, turn_id, words.sentences)
    changes.connection.execute(update(TurnRow).where(col(TurnRow.id) == turn_id).values(paths=words.paths))


def apply_erasure(changes: Changes, echoes: Echoes) -> int:
    """Returns how many other facts lost words."""
    connection = changes.connection
    turns = connection.execute(select(TurnRow).where(among(TurnRow.id, echoes.after))).all()
    bury(changes, turns)
    for turn_id, words in echoes.after.items():
        write_words(changes, turn_id, words)
    citing = select(SpanRow, FactRow.pinned).join(FactRow).where(among(SpanRow.turn_id, echoes.after))
    spans = [s for s in connection.execute(citing).all() if _sentence(echoes.before, s) != _sentence(echoes.after, s)]
    for row in {span.fact_row for span in spans if span.pinned}:
        fact = connection.execute(select(FactRow).where(FactRow.row == row)).one()
        reason = fact.reason and blank_out(fact.reason, echoes.distinctive)
        changes.update_fact(row, text=blank_out(fact.text, echoes.distinctive), reason=reason)
    touched = {span.fact_row for span in spans if not span.pinned}
    remake_facts(changes, touched, {span.saying for span in spans if not span.pinned})
    _forget_surroundings(changes, turns, echoes.distinctive)
    changes.words_erased()
    return len(touched)


def remake_facts(changes: Changes, rows: Collection[int], sayings: Collection[int]) -> None:
    """Extracts `sayings` again. A fact that other turns tell too lives on, with only what those say of it."""
    connection = changes.connection
    offline = select(FactRow).where(among(FactRow.row, rows), ~col(FactRow.pinned), ~col(FactRow.by_llm))
    explained = {fact.row for fact in connection.execute(offline).all() if fact.reason}
    for row in connection.scalars(offline.with_only_columns(col(FactRow.row))).all():
        changes.update_fact(row, reason=None, context="")
    derive_again(changes, sayings)
    for row in explained:
        others = select(SpanRow.saying).where(SpanRow.fact_row == row, ~among(SpanRow.saying, sayings)).distinct()
        for saying in connection.scalars(others).all():
            if connection.scalar(select(FactRow.reason).where(FactRow.row == row)):
                break
            derive_again(changes, [saying])
    for fact in connection.execute(offline.where(FactRow.context == "")).all():
        shown = f"{fact.text} {fact.reason}".lower()
        changes.update_fact(fact.row, entities=[name for name in fact.entities if name.lower() in shown])


def _forget_surroundings(changes: Changes, turns: Iterable[Any], distinctive: Collection[str]) -> None:
    """Neighbouring facts index these turns' words as their context. The next extraction gives them a new one."""
    near = {turn_id for turn in turns for turn_id in turns_near(changes.connection, turn, REACH)}
    told_there = select(SpanRow.fact_row).where(among(SpanRow.saying, near))
    for fact in changes.connection.execute(select(FactRow).where(col(FactRow.row).in_(told_there))).all():
        shown = f"{fact.text} {fact.reason}".lower()
        entities = [name for name in fact.entities if name.lower() in shown or blank_out(name, distinctive) == name]
        changes.update_fact(fact.row, context="", entities=entities)
    changes.connection.execute(update(TurnRow).where(among(TurnRow.id, near)).values(extraction=0))


def _sentence(turns: dict[int, Words], span: Any) -> list[str]:
    return turns[span.turn_id].sentences[span.sentence : span.sentence + 1]

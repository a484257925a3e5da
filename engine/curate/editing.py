"""Editing and deleting facts, and taking that back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, insert, literal
from sqlmodel import col, select

from engine.curate.echoes import Echoes, Words
from engine.curate.erasure import apply_erasure, write_words
from engine.curate.manual import screened_fields, screened_text
from engine.defense.screen import Screen
from engine.errors import InvalidInputError
from engine.retain.derive import derive_again
from engine.retain.entities import find_entities
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among, find_fact
from engine.store.tables import FactRow, LinkRow, SpanRow, TurnRow
from engine.values import Kind, Role


@dataclass(frozen=True, repr=False)
class Undo:
    """Lives in memory only: it holds the very words that were erased."""

    facts: list[dict[str, Any]]
    spans: list[dict[str, Any]]
    replaced: list[tuple[int, str]]  # (row, id of the fact that had superseded it)
    before: dict[int, Words]
    after: dict[int, Words]
    others: int  # facts that repeated the words and lost them too


def delete_facts(database: Database, bank_id: int, fact_ids: Sequence[str]) -> Undo:
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        facts = list({fact.row: fact for fact in (find_fact(connection, bank_id, each) for each in fact_ids)}.values())
        echoes = Echoes(connection, bank_id)
        for fact in facts:
            echoes.erase_fact(fact)
            changes.record("deleted", fact.id)
        kept = remember(changes, facts)
        changes.remove_facts(fact.row for fact in facts)
        others = apply_erasure(changes, echoes)
    database.erase_freed_bytes()
    return Undo(*kept, echoes.before, echoes.after, others)


def edit_fact(
    database: Database, bank_id: int, fact_id: str, text: str | None, reason: str | None, kind: Kind | None, by: Role
) -> Undo:
    """None keeps what is there; an empty reason removes it."""
    fields = screened_fields(Screen(database, bank_id), text, reason) | ({"kind": kind} if kind else {})
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        fact = find_fact(connection, bank_id, fact_id)
        kept = remember(changes, [fact])
        words = f"{fields.get('text', fact.text)} {fields.get('reason', fact.reason) or ''}"
        echoes = Echoes(connection, bank_id)
        if by == "user":  # what was really said outlives an agent's correction, which nobody could undo
            echoes.erase_words(fact, kept=words)
        if fields.get("kind", fact.kind) in ("decision", "rule") and by == "user":
            fields["author"] = "user"
        elif by == "agent":
            # Only the user's words are decisions, and these are now the agent's.
            fields |= {"author": "agent", "kind": "lesson" if fields.get("kind", fact.kind) == "lesson" else "note"}
            # What it replaced stays replaced, though a note is no longer inferred to replace anything.
            older = select(FactRow.bank_id, FactRow.id, FactRow.superseded_by, literal(True))
            older = older.where(FactRow.superseded_by == fact.id, FactRow.bank_id == bank_id)
            links = insert(LinkRow).prefix_with("OR IGNORE")
            connection.execute(links.from_select(["bank_id", "older", "newer", "linked"], older))
        old_words = f"{fact.text} {fact.reason}".lower()
        from_paths = [name for name in fact.entities if name.lower() not in old_words and "." in name]
        entities = list(dict.fromkeys([*find_entities(words), *from_paths]))
        changes.update_fact(fact.row, **fields, entities=entities, pinned=True, edited=True)
        others = apply_erasure(changes, echoes)
        changes.record("edited", fact.id, by=by)
    database.erase_freed_bytes()
    return Undo(*kept, echoes.before, echoes.after, others)


def undo_change(database: Database, bank_id: int, undo: Undo) -> None:
    """The words go through screening again, so a value that was purged meanwhile does not come back."""
    screen = Screen(database, bank_id)

    def safe(texts: Sequence[str]) -> list[str]:
        return [result.text for result in screen.many(texts)]

    facts = []
    for fact in undo.facts:
        text, reason = screened_text(screen, fact["text"]), safe([fact["reason"] or ""])[0] or None
        entities = [name for name, same in zip(fact["entities"], safe(fact["entities"]), strict=True) if name == same]
        facts.append({**fact, "text": text, "reason": reason, "context": "", "entities": entities})
    before = {turn_id: Words(safe(old.sentences), safe(old.paths)) for turn_id, old in undo.before.items()}
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        needed = {*before, *(span["turn_id"] for span in undo.spans)}
        turns = {turn.id: turn for turn in connection.execute(select(TurnRow).where(among(TurnRow.id, needed))).all()}
        if len(turns) < len(needed) or any(turn.bank_id != bank_id for turn in turns.values()):
            raise InvalidInputError("cannot undo: its conversation has since been deleted")
        for turn_id, old in before.items():
            versions = zip(old.sentences, undo.after[turn_id].sentences, turns[turn_id].sentences, strict=False)
            sentences = [was if left == now and was != left else now for was, left, now in versions]
            write_words(changes, turn_id, Words(sentences, old.paths))
        for fact in facts:
            _put_back(changes, fact, [span for span in undo.spans if span["fact_row"] == fact["row"]])
        for row, successor in undo.replaced:
            if connection.scalar(select(FactRow.row).where(FactRow.row == row)):
                changes.update_fact(row, superseded_by=successor)
        derive_again(changes, {turn_id for turn_id in before if turns[turn_id].role == "agent"})
        changes.words_erased()
    database.erase_freed_bytes()


def remember(
    changes: Changes, facts: Sequence[Any]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]], list[tuple[int, str]]]:
    spans = select(SpanRow).where(among(SpanRow.fact_row, (fact.row for fact in facts)))
    older = select(FactRow.row, FactRow.superseded_by).where(among(FactRow.superseded_by, (f.id for f in facts)))
    in_bank = col(FactRow.bank_id) + 0 == changes.bank_id  # the sum keeps SQLite off the bank's index
    return (
        [dict(fact._mapping) for fact in facts],
        [dict(span) for span in changes.connection.execute(spans).mappings().all()],
        [(row, by) for row, by in changes.connection.execute(older.where(in_bank)).all()],
    )


def _put_back(changes: Changes, fact: dict[str, Any], spans: list[dict[str, Any]]) -> None:
    fields = {name: value for name, value in fact.items() if name not in ("row", "revision", "gist", "folded")}
    row = changes.connection.scalar(select(FactRow.row).filter_by(bank_id=changes.bank_id, id=fact["id"]))
    if row:
        changes.update_fact(row, **fields)
        changes.connection.execute(delete(SpanRow).where(col(SpanRow.fact_row) == row))
    else:
        row = changes.add_fact(**fields)
    if spans:
        changes.connection.execute(insert(SpanRow), [{**span, "fact_row": row} for span in spans])
    changes.record("restored", fact["id"])

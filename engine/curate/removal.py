"""Deleting whole conversations and banks. Tombstones and read offsets stay, so that nothing is read back in."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, update
from sqlmodel import col, select

from engine.curate.erasure import bury, remake_facts
from engine.errors import InvalidInputError, NotFoundError
from engine.retain.derive import settle_facts
from engine.retain.draft import REACH
from engine.retain.retraction import borrows
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among
from engine.store.tables import BankRow, ConversationRow, EventRow, FactRow, LinkRow, SpanRow, TurnRow
from engine.words import content_words


def delete_conversation(database: Database, bank_id: int, session: str) -> int:
    """`session` may be the unambiguous start of an id. Returns how many turns went."""
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        named = col(ConversationRow.session).startswith(session, autoescape=True)
        found = connection.execute(select(ConversationRow).where(ConversationRow.bank_id == bank_id, named)).all()
        found = [each for each in found if each.session == session] or found
        if not session or not found:
            raise NotFoundError('no conversation has that id; "hindsight-tui facts --json" shows them')
        if len(found) > 1:
            raise InvalidInputError("several conversations have an id that starts that way; give more of it")
        turns = connection.execute(select(TurnRow).where(TurnRow.conversation_id == found[0].id)).all()
        bury(changes, turns)
        remove_turns(changes, turns)
        _forget_titles(changes, col(ConversationRow.id) == found[0].id)
        connection.execute(delete(ConversationRow).where(col(ConversationRow.id) == found[0].id))
        changes.record("deleted conversation", database.digest(found[0].session), turns=len(turns))
    database.erase_freed_bytes()
    return len(turns)


def remove_turns(changes: Changes, turns: Sequence[Any]) -> None:
    """A fact that was also said elsewhere stays, made again from those other turns alone."""
    if not turns:
        return
    connection, turn_ids = changes.connection, [turn.id for turn in turns]
    rows = set(connection.scalars(select(SpanRow.fact_row).where(among(SpanRow.turn_id, turn_ids))).all())
    forks = select(ConversationRow.id, TurnRow.exchange).join(TurnRow, col(TurnRow.id) == ConversationRow.forked_from)
    remade: set[int] = set()
    for fork, exchange in connection.execute(forks.where(among(TurnRow.id, turn_ids))).all():
        opening = select(TurnRow.id).where(TurnRow.conversation_id == fork, TurnRow.exchange <= exchange + REACH)
        remade.update(connection.scalars(opening).all())
    # Merged by the user, a fact may be in the words of a turn that goes. Unpinned, it is made again from the others.
    merged = select(SpanRow.fact_row).where(among(SpanRow.fact_row, rows), ~among(SpanRow.saying, turn_ids))
    worded_here = among(FactRow.turn_id, turn_ids), col(FactRow.row).in_(merged), ~col(FactRow.edited)
    for row in connection.scalars(select(FactRow.row).where(*worded_here)).all():
        changes.update_fact(row, pinned=False, by_llm=False)
        remade.update(connection.scalars(select(SpanRow.saying).where(SpanRow.fact_row == row)).all())
    connection.execute(delete(SpanRow).where(among(SpanRow.saying, turn_ids)))
    settle_facts(changes, sorted(rows))
    connection.execute(delete(TurnRow).where(among(TurnRow.id, turn_ids)))
    for fact in connection.execute(select(FactRow).where(among(FactRow.row, rows))).all():
        unsaid = fact.pinned and not fact.edited and borrows(changes, fact.row, content_words(fact.reason or ""))
        changes.update_fact(fact.row, context="", reason=None if unsaid else fact.reason)
        remade.add(fact.turn_id)
    remake_facts(changes, rows, remade)
    changes.words_erased()


def _forget_titles(changes: Changes, going: ColumnElement[bool]) -> None:
    """The trail refers to a document by its title, which is the user's words."""
    titles = select(ConversationRow.session).where(going, ConversationRow.agent == "document")
    theirs = update(EventRow).where(col(EventRow.bank_id) == changes.bank_id, col(EventRow.subject).in_(titles))
    changes.connection.execute(theirs.values(subject=""))


def delete_bank(database: Database, bank_id: int) -> None:
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        bury(changes, connection.execute(select(TurnRow.uuid, TurnRow.digest).where(TurnRow.bank_id == bank_id)).all())
        empty_bank(changes)
        changes.record("deleted bank")
    database.erase_freed_bytes()


def empty_bank(changes: Changes) -> None:
    bank_id, connection = changes.bank_id, changes.connection
    changes.announce_removal_of_all()
    _forget_titles(changes, col(ConversationRow.bank_id) == bank_id)
    for table in (FactRow, ConversationRow, TurnRow, LinkRow):
        connection.execute(delete(table).where(col(table.bank_id) == bank_id))
    connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(followed=False))
    changes.words_erased()

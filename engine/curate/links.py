"""The user's word on facts: which replaces which, and which are kept from the agent."""

from sqlalchemy import delete
from sqlalchemy.dialects.sqlite import insert

from engine.errors import InvalidInputError
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import find_fact
from engine.store.tables import LinkRow


def link_facts(database: Database, bank_id: int, one: str, other: str, linked: bool) -> None:
    """The later of the two replaces the earlier, or no longer does."""
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        pair = [find_fact(connection, bank_id, fact_id) for fact_id in (one, other)]
        older, newer = sorted(pair, key=lambda fact: (fact.said_at, fact.row))
        if older.row == newer.row:
            raise InvalidInputError("a fact cannot replace itself")
        if linked:
            connection.execute(delete(LinkRow).filter_by(bank_id=bank_id, older=older.id, linked=True))
        link = insert(LinkRow).values(bank_id=bank_id, older=older.id, newer=newer.id, linked=linked)
        connection.execute(link.on_conflict_do_update(set_={"linked": linked}))
        successor = newer.id if linked else None if older.superseded_by == newer.id else older.superseded_by
        # Pinned, since a better extractor could otherwise give either fact another id.
        changes.update_fact(older.row, superseded_by=successor, pinned=True)
        changes.update_fact(newer.row, pinned=True)
        changes.record("linked" if linked else "unlinked", older.id, newer=newer.id)


def mute_fact(database: Database, bank_id: int, fact_id: str, muted: bool) -> None:
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        fact = find_fact(connection, bank_id, fact_id)
        changes.update_fact(fact.row, muted=muted, pinned=True)
        changes.record("muted" if muted else "unmuted", fact.id)

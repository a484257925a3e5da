"""Which fact replaces which: the user's links, and what is inferred where they have made none."""

import json

from sqlalchemy import Connection, delete, func, or_
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.errors import InvalidInputError
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among, find_fact
from engine.store.meta import read_meta, write_meta
from engine.store.tables import FactRow, LinkRow, TurnRow, VectorRow
from engine.store.verdicts import with_verdicts

_SETTLES = col(FactRow.kind).in_(["decision", "rule"])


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


def infer_successors(database: Database, bank_id: int) -> None:
    """Works on the decisions whose vectors are cached, and only if those have changed since the last time."""
    with database.reading() as connection:
        stamp = _decisions_stamp(connection, bank_id)
        judged = read_meta(connection, f"successors:{bank_id}")
    if stamp == judged:
        return
    inferred = _inferred(database, bank_id, *json.loads(judged or "[0, 0, 0]"))
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        undisturbed = stamp == _decisions_stamp(connection, bank_id)
        inferred = with_verdicts(connection, bank_id, inferred)
        links = connection.execute(select(LinkRow).where(LinkRow.bank_id == bank_id)).all()
        named = {*inferred, *inferred.values(), *(fact for link in links for fact in (link.older, link.newer))}
        involved = or_(among(FactRow.id, named), col(FactRow.superseded_by).is_not(None))
        found = select(FactRow.id, FactRow.row, FactRow.said_at, FactRow.superseded_by)
        facts = {fact.id: fact for fact in connection.execute(found.where(FactRow.bank_id == bank_id, involved)).all()}
        refused = {(link.older, link.newer) for link in links if not link.linked}
        chosen = [(link.older, link.newer) for link in links if link.linked]
        successors = {
            older: newer
            for older, newer in [*(pair for pair in inferred.items() if pair not in refused), *chosen]
            # A decision that was said again after its replacement is back in force.
            if older in facts and newer in facts and facts[older].said_at <= facts[newer].said_at
        }
        for fact in facts.values():
            if fact.superseded_by != successors.get(fact.id):
                changes.update_fact(fact.row, superseded_by=successors.get(fact.id))
        write_meta(connection, f"successors:{bank_id}", _decisions_stamp(connection, bank_id) if undisturbed else "")


def _decisions_stamp(connection: Connection, bank_id: int) -> str:
    totals = select(func.count(), func.max(FactRow.row), func.max(FactRow.revision)).join(VectorRow)
    return json.dumps(
        [each or 0 for each in connection.execute(totals.where(FactRow.bank_id == bank_id, _SETTLES)).one()]
    )


def _inferred(database: Database, bank_id: int, count: int, last_row: int, revision: int) -> dict[str, str]:
    """The figures are those of the last time. Decisions older than anything that changed since are not judged again."""
    from engine.recall.encoder import DEFAULT_MODEL
    from engine.recall.vectors import read_vectors
    from engine.retain.supersession import Candidate, find_successors

    settled = select(FactRow, TurnRow.conversation_id).join(TurnRow, col(TurnRow.id) == FactRow.turn_id)
    settled = settled.where(FactRow.bank_id == bank_id, _SETTLES)
    with database.reading() as connection:
        facts = {fact.row: fact for fact in connection.execute(settled.order_by(col(FactRow.said_at), "row")).all()}
        rows, vectors, topics = read_vectors(connection, list(facts), DEFAULT_MODEL)
    # The judge knows only the default model's cosines. With another model it goes by the words.
    ordered = [facts[row] for row in rows or facts]
    candidates = [
        Candidate(f.id, f.kind, f.text, f.reason, f.context, f.conversation_id, f.superseded_by) for f in ordered
    ]
    none_came_or_went = sum(fact.row <= last_row for fact in ordered) == count
    since = (
        next((place for place, fact in enumerate(ordered) if fact.revision > revision), 0) if none_came_or_went else 0
    )
    return find_successors(candidates, (vectors, topics) if rows else None, since)

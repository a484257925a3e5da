"""Infers which decision replaces which, where the user has not said."""

import json
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, func, or_
from sqlmodel import col, select

from engine.progress import Progress, quietly
from engine.recall.encoder import DEFAULT_MODEL
from engine.recall.vectors import read_vectors
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among
from engine.store.meta import read_meta, write_meta
from engine.store.tables import FactRow, LinkRow, TurnRow, VectorRow
from engine.store.verdicts import with_verdicts

_SETTLES = col(FactRow.kind).in_(["decision", "rule"])
_LOOK_BACK = 3000  # decisions: comparing each with all before it would grow with the square of the bank
_JUDGED_AT_ONCE = 1000


def infer_successors(database: Database, bank_id: int, progress: Progress = quietly) -> None:
    """Works on the decisions whose vectors are cached, and only if those have changed since the last time."""
    with database.reading() as connection:
        stamp = _decisions_stamp(connection, bank_id)
        judged = read_meta(connection, f"successors:{bank_id}")
    if stamp == judged:
        return
    inferred = _inferred(database, bank_id, progress, *json.loads(judged or "[0, 0, 0]"))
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


def _inferred(
    database: Database, bank_id: int, progress: Progress, count: int, last_row: int, revision: int
) -> dict[str, str]:
    """The figures are those of the last time. Decisions older than anything that changed since are not judged again."""
    listed = select(FactRow.row, FactRow.id, FactRow.revision, FactRow.superseded_by)
    listed = listed.where(FactRow.bank_id == bank_id, _SETTLES).order_by(col(FactRow.said_at), col(FactRow.row))
    with database.reading() as connection:
        embedded = connection.execute(listed.join(VectorRow).where(VectorRow.model == DEFAULT_MODEL)).all()
        # The judge knows only the default model's cosines. With another model it goes by the words.
        facts = embedded or connection.execute(listed).all()
    changed = (place for place, fact in enumerate(facts) if fact.revision > revision or fact.row > last_row)
    embedded_late = sum(fact.row <= last_row for fact in facts) > count
    since = 0 if embedded_late else next(changed, len(facts))
    judged = {fact.id for fact in facts[:since]}
    successors = {fact.id: fact.superseded_by for fact in facts[:since] if fact.superseded_by in judged}
    for start in range(since, len(facts), _JUDGED_AT_ONCE):
        progress("Finding changes of mind", start - since, len(facts) - since)
        earlier, new = facts[max(start - _LOOK_BACK, 0) : start], facts[start : start + _JUDGED_AT_ONCE]
        rows = [fact.row for fact in earlier], [fact.row for fact in new]
        successors |= _judged(database, *rows, successors, bool(embedded))
    return successors


def _judged(
    database: Database, earlier: Sequence[int], new: Sequence[int], successors: Mapping[str, str], by_meaning: bool
) -> dict[str, str]:
    from engine.retain.supersession import Candidate, find_successors

    told = select(FactRow, TurnRow.conversation_id).join(TurnRow, col(TurnRow.id) == FactRow.turn_id)
    with database.reading() as connection:
        found = {fact.row: fact for fact in connection.execute(told.where(among(FactRow.row, [*earlier, *new]))).all()}
        present = [row for row in (*earlier, *new) if row in found]
        rows, texts, topics = read_vectors(connection, present, DEFAULT_MODEL)
    facts = [found[row] for row in (rows if by_meaning else present)]
    candidates = [
        Candidate(f.id, f.kind, f.text, f.reason, f.context, f.conversation_id, successors.get(f.id)) for f in facts
    ]
    since = len({fact.row for fact in facts}.intersection(earlier))
    return find_successors(candidates, (texts, topics) if by_meaning and rows else None, since)

"""Repeats here the archive's later edits and deletions, in turns that both banks have erased words from.

Adoption keeps our copy of such a turn, since the archive's may hold what was erased here.
"""

from sqlalchemy import update
from sqlmodel import col, select

from engine.archive.contents import Contents
from engine.curate.editing import delete_facts, edit_fact
from engine.store.database import Database
from engine.store.facts import among
from engine.store.tables import EventRow, FactRow


def replay(database: Database, bank_id: int, contents: Contents) -> None:
    edited = {fact.id: fact for fact in contents.facts if fact.edited}
    named = among(FactRow.id, [*edited, *contents.overlay.deleted])
    edits = select(EventRow).filter_by(bank_id=bank_id, action="edited").where(among(EventRow.subject, edited))
    with database.reading() as connection:
        here = {fact.id: fact for fact in connection.execute(select(FactRow).filter_by(bank_id=bank_id).where(named))}
        last_edit = {event.subject: event.at for event in connection.execute(edits.order_by(col(EventRow.id)))}
    if deleted := sorted(here.keys() - edited.keys()):
        delete_facts(database, bank_id, deleted)
    for fact_id in here.keys() & edited.keys():
        ours, theirs = here[fact_id], edited[fact_id]
        times = [at for at, action in theirs.history if action == "edited"]
        # Only an edit that was made on top of ours: where each side made its own, ours stays.
        if times and (not ours.edited or last_edit.get(fact_id) in times[:-1]):
            corrected = (ours.author, theirs.author) == ("user", "agent")
            words = theirs.text, theirs.reason or "", theirs.kind
            edit_fact(database, bank_id, fact_id, *words, "agent" if corrected else "user")
            with database.writing() as connection:  # dated as theirs, so that their next edit follows it too
                latest = select(EventRow.id).filter_by(bank_id=bank_id, subject=fact_id, action="edited")
                event = connection.scalar(latest.order_by(col(EventRow.id).desc()).limit(1))
                connection.execute(update(EventRow).filter_by(id=event).values(at=times[-1]))

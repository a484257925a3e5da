"""Extracts turns again: after the extractor has changed, or words were erased from them."""

from engine.progress import Progress
from engine.retain.derive import draft_facts, store_drafts
from engine.retain.draft import EXTRACTOR_VERSION, REACH
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.turns import exchanges, stale_stretches

_EXCHANGES_AT_ONCE = 40


def refine(database: Database, bank_id: int, progress: Progress) -> None:
    with database.reading() as connection:
        stretches = stale_stretches(connection, bank_id, EXTRACTOR_VERSION)
    for done, (conversation, first, last) in enumerate(stretches):
        # Earliest first: the turns that a new one bears on are done before its stamp says that all is done.
        for start in range(first - REACH, last + REACH + 1, _EXCHANGES_AT_ONCE):
            progress("Finding decisions", done, len(stretches))
            stop = min(start + _EXCHANGES_AT_ONCE - 1, last + REACH)
            with database.reading() as connection:
                window = exchanges(connection, conversation, start - REACH, stop + REACH)
            drafts = draft_facts(window)
            sayings = {t.id for t in window if t.conversation_id == conversation and start <= t.exchange <= stop}
            with database.writing() as connection:
                # If the turns changed meanwhile they stay stale: these drafts may hold words that are now erased.
                if exchanges(connection, conversation, start - REACH, stop + REACH) == window:
                    store_drafts(Changes(database, connection, bank_id), window, drafts, sayings)

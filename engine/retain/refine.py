"""The second, slower extraction: with the model, or after the extractor has improved."""

from collections.abc import Callable

from engine.progress import Progress
from engine.retain.derive import WITH_MODEL, WITHOUT_MODEL, draft_facts, store_drafts
from engine.retain.draft import REACH, Embed
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.turns import exchanges, stale_stretches

_EXCHANGES_AT_ONCE = 40


def refine(
    database: Database,
    bank_id: int,
    embed: Embed | None,
    progress: Progress,
    stored: Callable[[list[int]], None] = lambda rows: None,
) -> None:
    """`stored` hears of each step's facts once they are committed."""
    extraction = WITH_MODEL if embed else WITHOUT_MODEL
    with database.reading() as connection:
        stretches = stale_stretches(connection, bank_id, extraction)
    for done, (conversation, first, last) in enumerate(stretches):
        # Earliest first: the turns that a new one bears on are done before its stamp says that all is done.
        for start in range(first - REACH, last + REACH + 1, _EXCHANGES_AT_ONCE):
            progress("Finding decisions", done, len(stretches))
            stop = min(start + _EXCHANGES_AT_ONCE - 1, last + REACH)
            with database.reading() as connection:
                window = exchanges(connection, conversation, start - REACH, stop + REACH)
            drafts = draft_facts(window, embed)
            sayings = {t.id for t in window if t.conversation_id == conversation and start <= t.exchange <= stop}
            with database.writing() as connection:
                # If the turns changed meanwhile they stay stale: these drafts may hold words that are now erased.
                if exchanges(connection, conversation, start - REACH, stop + REACH) != window:
                    continue
                rows = store_drafts(Changes(database, connection, bank_id), window, drafts, sayings, extraction)
            stored(rows)

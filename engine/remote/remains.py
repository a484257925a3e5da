"""What a purge of a server left behind, and why."""

from collections import Counter

from engine.defense.values import Trouble
from engine.remote.audit import Quarry
from engine.remote.erasing import Erasing
from engine.remote.records import AUDIT_ENTRY, MENTAL_MODEL, TRACE, Record

_BEYOND_THE_API = {
    TRACE: ("request traces", "the API cannot delete one; by default the server drops them after a day"),
    AUDIT_ENTRY: ("audit entries", "the API cannot delete one"),
}
_UNREACHABLE = (
    Trouble("earlier exports", "archives that were downloaded, and clones of the bank, keep their copies"),
    Trouble("the database's own files", "its pages, log and backups keep old text; ask whoever runs the server"),
)


def remains(after: Quarry, erasing: Erasing) -> tuple[tuple[Trouble, ...], tuple[Trouble, ...]]:
    """From a second scan: what should have gone and has not, and what no purge can reach."""
    left = after.holders()
    beyond = Counter(record.kind for record in left if record.kind in _BEYOND_THE_API)
    left_alone = [
        Trouble(f"{name} that hold it ({beyond[kind]:,})", why)
        for kind, (name, why) in _BEYOND_THE_API.items()
        if kind in beyond
    ]
    failures = [
        Trouble(f"{record.kind} {after.masked(record.id)}", after.masked(_why_left(record, erasing)))
        for record in left
        if record.kind not in beyond
    ]
    unread = [Trouble(trouble.path, f"it could not be searched: {trouble.reason}") for trouble in after.audit.unread]
    return tuple(failures), (*left_alone, *unread, *_UNREACHABLE)


def _why_left(record: Record, erasing: Erasing) -> str:
    if record.kind == MENTAL_MODEL:
        return "refresh or delete it on the server; its history keeps earlier versions until it is deleted"
    return erasing.refusals.get((record.kind, record.id), "a copy is still there")

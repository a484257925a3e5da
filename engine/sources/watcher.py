"""Says when any agent's transcripts may have changed."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from engine.home import Roots
from engine.sources.catalog import READERS

# Not opening or closing: our own reads would wake us for ever.
_WRITES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]


class _Complaints(logging.Handler):
    """When no watch is left for a folder that appears later, watchdog only logs it, and onto our screen at that."""

    heard = False

    def emit(self, record: logging.LogRecord) -> None:
        self.heard = True


class Watcher(events.FileSystemEventHandler):
    """`changed` gets a path, or None when anything may have changed."""

    def __init__(self, changed: Callable[[str | None], None]) -> None:
        self._changed = changed
        self._complaints = _Complaints(logging.WARNING)
        logging.getLogger("watchdog").addHandler(self._complaints)
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[Path, tuple[int, ObservedWatch]] = {}

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._changed(None if event.is_directory else os.fsdecode(event.dest_path or event.src_path))

    def cover(self, roots: Roots) -> bool:
        """Call it every second or so, to pick up folders that appear. False means that the caller must poll."""
        covered = not self._complaints.heard
        for reader in READERS.values():
            folder = reader.folder(roots)
            try:
                self._watch(folder)
            except FileNotFoundError:
                self._forget(folder)
            except OSError:  # the system has no watches left
                covered = False
        return covered

    def close(self) -> None:
        self._observer.stop()
        logging.getLogger("watchdog").removeHandler(self._complaints)

    def _watch(self, folder: Path) -> None:
        inode = folder.stat().st_ino
        known, watch = self._watches.get(folder, (None, None))
        if known == inode and any(each.watch == watch and each.is_alive() for each in self._observer.emitters):
            return
        self._forget(folder)
        watch = self._observer.schedule(self, str(folder.resolve()), recursive=True, event_filter=_WRITES)
        self._watches[folder] = inode, watch
        self._changed(None)

    def _forget(self, folder: Path) -> None:
        if folder in self._watches:
            self._observer.unschedule(self._watches.pop(folder)[1])

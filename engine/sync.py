"""Catches a bank up with its transcripts and its repository's commits."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import update
from sqlmodel import col, select

from engine.banks.registry import Registry
from engine.banks.switches import Mutes, mutes_for
from engine.defense.turns import screen_turns
from engine.errors import InvalidInputError
from engine.home import Home
from engine.progress import Progress, quietly
from engine.retain.intake import Intake
from engine.sources.git import commit_messages
from engine.sources.tail import Bookmark, read_batches, stamp_of
from engine.sources.turn import Transcript
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among
from engine.store.meta import read_meta, write_meta
from engine.store.tables import FileRow, MarkRow

if TYPE_CHECKING:
    from engine.defense.screen import Screen

Unread = tuple[Transcript, Bookmark, os.stat_result]
Stored = Callable[[int], None]  # is given the bank's id after each commit of new turns


def _unheeded(bank_id: int) -> None:
    pass


class Sync:
    """`home` carries the roots of whoever asked, which need not be those of this process."""

    def __init__(self, database: Database, home: Home, bank_id: int) -> None:
        self._database = database
        self._home = home
        self._bank_id = bank_id
        self._registry = Registry(database)

    def unread(self, transcripts: Sequence[Transcript]) -> list[Unread]:
        """Oldest first, so that a fork's copies are credited to the conversation that they came from."""
        theirs = select(FileRow).where(among(FileRow.path, (str(transcript.path) for transcript in transcripts)))
        with self._database.reading() as connection:
            rows = connection.execute(theirs).all()
        bookmarks = {row.path: row for row in rows if row.bank_id == self._bank_id}
        found = []
        for transcript in transcripts:
            try:
                status = transcript.path.stat()
            except OSError:
                continue
            if (row := bookmarks.get(str(transcript.path))) and row.stamp != stamp_of(status):
                found.append((transcript, _bookmark(row), status))
        muted = {agent for agent in {each[0].agent for each in found} if self.mutes(agent).conversations}
        return sorted((each for each in found if each[0].agent not in muted), key=lambda each: each[2].st_mtime_ns)

    def run(self, transcripts: Sequence[Transcript], progress: Progress = quietly, stored: Stored = _unheeded) -> int:
        """Returns how many turns were new."""
        own = {self._bank_id: transcripts}
        return sync_banks(self._database, self._home, own, progress, stored)[self._bank_id]

    def retain(self, unread: list[Unread], failures: list[str], progress: Progress, stored: Stored) -> int:
        """For transcripts that have been scanned. One that cannot be read joins `failures`, and stops no other."""
        added = 0
        for done, (transcript, bookmark, status) in enumerate(unread):
            progress("Reading conversations", done, len(unread))
            try:
                added += self._read(transcript, bookmark, status, stored)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(f"cannot read {transcript.path}: {error.strerror}")
        if not self.mutes().commits:
            added += self._read_commits(stored)
        return added

    def _read(self, transcript: Transcript, bookmark: Bookmark, status: os.stat_result, stored: Stored) -> int:
        added = 0
        this_file = col(FileRow.path) == str(transcript.path), col(FileRow.bank_id) == self._bank_id
        while True:
            for turns, reached in read_batches(transcript, bookmark, status, self._database.digest):
                screened = screen_turns(self._database, self._screen, turns) if turns else []
                with self._database.writing() as connection:
                    if (row := connection.execute(select(FileRow).where(*this_file)).first()) is None:
                        return added
                    # Another process may have got there first, or purged a value since these were screened.
                    if _bookmark(row) != bookmark or (screened and not self._screen.is_current(connection)):
                        bookmark = _bookmark(row)
                        break
                    changes = Changes(self._database, connection, self._bank_id)
                    new = Intake(changes, transcript.agent, transcript.session).add(screened)
                    if (skipped := reached.damaged + reached.unknown - bookmark.damaged - bookmark.unknown) > 0:
                        changes.record("skipped", transcript.session, lines=skipped)
                    connection.execute(update(FileRow).where(*this_file), asdict(bookmark := reached))
                if new:
                    added += new
                    stored(self._bank_id)
            else:
                return added

    def has_new_commits(self) -> bool:
        return bool(self._moved_heads()) and not self.mutes().commits

    def _moved_heads(self) -> dict[Path, str]:
        """The git directories whose HEAD has moved since their commits were read, with a stamp of where it is."""
        with self._database.reading() as connection:
            marks = select(MarkRow.value).where(MarkRow.kind == "git", MarkRow.bank_id == self._bank_id)
            stamps = {git: _head_stamp(git) for git in map(Path, connection.scalars(marks).all())}
            return {
                git: stamp
                for git, stamp in stamps.items()
                if stamp and read_meta(connection, f"commits:{git}").partition(" ")[0] != stamp
            }

    def _read_commits(self, stored: Stored) -> int:
        added = 0
        for git, stamp in self._moved_heads().items():
            with self._database.reading() as connection:
                last = read_meta(connection, f"commits:{git}").partition(" ")[2]
            commits = commit_messages(git, since=last)
            screened = screen_turns(self._database, self._screen, commits) if commits else []
            with self._database.writing() as connection:
                added += Intake(Changes(self._database, connection, self._bank_id), "git", "commits").add(screened)
                write_meta(connection, f"commits:{git}", f"{stamp} {commits[-1].uuid if commits else last}")
        if added:
            stored(self._bank_id)
        return added

    @cached_property
    def _screen(self) -> "Screen":
        from engine.defense.screen import Screen

        return Screen(self._database, self._bank_id)

    def mutes(self, agent: str = "claude-code") -> Mutes:
        name = self._registry.names()[self._bank_id]
        return mutes_for(self._home, name, self._registry.folders(self._bank_id), agent)


def sync_banks(
    database: Database,
    home: Home,
    transcripts: Mapping[int, Sequence[Transcript]],
    progress: Progress = quietly,
    stored: Stored = _unheeded,
) -> dict[int, int]:
    """Returns each bank's count of new turns. One scan serves all: each new secret costs a search of the store."""
    from engine.defense.scan import scan

    syncs = {bank_id: Sync(database, home, bank_id) for bank_id in transcripts}
    unread = {bank_id: sync.unread(transcripts[bank_id]) for bank_id, sync in syncs.items()}
    # Tool output goes first: the usual leak is a printed file, then the agent repeating the bare value.
    scan(database, transcripts, home.roots, progress)
    added, failures = {}, list[str]()
    for bank_id in transcripts:
        added[bank_id] = syncs.pop(bank_id).retain(unread[bank_id], failures, progress, stored)
    if failures:
        raise InvalidInputError("; ".join(failures[:3]))
    return added


def sync_conversation(database: Database, home: Home, session: str) -> int | None:
    """Stores this one conversation. Returns its bank, unless that is not followed."""
    registry = Registry(database)
    bank_id, transcripts = registry.conversation(session, home.roots)
    if bank_id is None or bank_id not in registry.names(followed_only=True):
        return None
    Sync(database, home, bank_id).run(transcripts)
    return bank_id


def _bookmark(row: Any) -> Bookmark:
    return Bookmark(*(getattr(row, field.name) for field in fields(Bookmark)))


def _head_stamp(git: Path) -> str:
    for name in ("logs/HEAD", "HEAD"):
        with suppress(OSError):
            return stamp_of((git / name).stat())
    return ""

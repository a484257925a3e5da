"""Catches a bank up with its transcripts and its repository's commits."""

import os
from collections.abc import Iterable, Sequence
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
from engine.store.meta import read_meta, write_meta
from engine.store.tables import FileRow, MarkRow

if TYPE_CHECKING:
    from engine.defense.screen import Screen

Unread = tuple[Transcript, Bookmark, os.stat_result]


class Sync:
    """`home` carries the roots of whoever asked, which need not be those of this process."""

    def __init__(self, database: Database, home: Home, bank_id: int) -> None:
        self._database = database
        self._home = home
        self._bank_id = bank_id
        self._registry = Registry(database)

    def unread(self, transcripts: Iterable[Transcript]) -> list[Unread]:
        """Oldest first, so that a fork's copies are credited to the conversation that they came from."""
        with self._database.reading() as connection:
            rows = connection.execute(select(FileRow).where(FileRow.bank_id == self._bank_id)).all()
        bookmarks = {row.path: row for row in rows}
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

    def run(self, transcripts: Sequence[Transcript], progress: Progress = quietly) -> int:
        """Returns how many turns were new."""
        from engine.defense.scan import scan

        unread = self.unread(transcripts)
        # Tool output goes first: the usual leak is a printed file, then the agent repeating the bare value.
        scan(self._database, {self._bank_id: transcripts}, self._home.roots, progress)
        added, failures = 0, []
        for done, (transcript, bookmark, status) in enumerate(unread):
            progress("Reading conversations", done, len(unread))
            try:
                added += self._read(transcript, bookmark, status)
            except FileNotFoundError:
                continue
            except OSError as error:
                failures.append(f"cannot read {transcript.path}: {error.strerror}")
        if not self.mutes().commits:
            added += self._read_commits()
        if failures:
            raise InvalidInputError("; ".join(failures[:3]))
        return added

    def _read(self, transcript: Transcript, bookmark: Bookmark, status: os.stat_result) -> int:
        added = 0
        this_file = col(FileRow.path) == str(transcript.path), col(FileRow.bank_id) == self._bank_id
        for turns, reached in read_batches(transcript, bookmark, status, self._database.digest):
            screened = screen_turns(self._database, self._screen, turns) if turns else []
            with self._database.writing() as connection:
                row = connection.execute(select(FileRow).where(*this_file)).first()
                if row is None or _bookmark(row) != bookmark:
                    break
                changes = Changes(self._database, connection, self._bank_id)
                added += Intake(changes, transcript.agent, transcript.session).add(screened)
                if (skipped := reached.damaged + reached.unknown - bookmark.damaged - bookmark.unknown) > 0:
                    changes.record("skipped", transcript.session, lines=skipped)
                connection.execute(update(FileRow).where(*this_file), asdict(bookmark := reached))
        else:
            return added
        # Another process got there first, so go on from where it is.
        return added + (self._read(transcript, _bookmark(row), status) if row else 0)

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

    def _read_commits(self) -> int:
        added = 0
        for git, stamp in self._moved_heads().items():
            with self._database.reading() as connection:
                last = read_meta(connection, f"commits:{git}").partition(" ")[2]
            commits = commit_messages(git, since=last)
            screened = screen_turns(self._database, self._screen, commits) if commits else []
            with self._database.writing() as connection:
                added += Intake(Changes(self._database, connection, self._bank_id), "git", "commits").add(screened)
                write_meta(connection, f"commits:{git}", f"{stamp} {commits[-1].uuid if commits else last}")
        return added

    @cached_property
    def _screen(self) -> "Screen":
        from engine.defense.screen import Screen

        return Screen(self._database, self._bank_id)

    def mutes(self, agent: str = "claude-code") -> Mutes:
        name = self._registry.names()[self._bank_id]
        return mutes_for(self._home, name, self._registry.folders(self._bank_id), agent)


def sync_conversation(database: Database, home: Home, session: str) -> int | None:
    """Stores this one conversation. Returns its bank, unless that is not followed."""
    registry = Registry(database)
    followed = registry.names(followed_only=True)
    for bank_id, transcripts in registry.transcripts(home.roots).items():
        if bank_id in followed and (own := [each for each in transcripts if each.session == session]):
            Sync(database, home, bank_id).run(own)
            return bank_id
    return None


def _bookmark(row: Any) -> Bookmark:
    return Bookmark(*(getattr(row, field.name) for field in fields(Bookmark)))


def _head_stamp(git: Path) -> str:
    for name in ("logs/HEAD", "HEAD"):
        with suppress(OSError):
            return stamp_of((git / name).stat())
    return ""

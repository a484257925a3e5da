"""Scans the agents' files for secrets."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sqlmodel import select

from engine.defense.detect.match import Match
from engine.defense.files.documents import Document, UnreadableError, documents, grows
from engine.defense.files.inventory import HISTORY, AgentFile
from engine.defense.files.listing import Present, stamp
from engine.defense.files.sieve import Sieve
from engine.defense.knowledge import Knowledge
from engine.defense.sightings import Sightings, save_sightings
from engine.progress import Progress
from engine.sources.jsonl import bytes_before
from engine.store.database import Database
from engine.store.tables import FileRow, MarkRow

_SAVE_SECONDS = 1
_MOST_HELD = 32_000_000  # characters

Strings = set[str | bytes]


class HeldStrings:
    """The strings of files that were just read whole, so that looking back seldom has to parse them again."""

    def __init__(self, room: int = _MOST_HELD) -> None:
        self.by_path: dict[str, Strings] = {}
        self._room = room

    def begin(self, path: str, size: int) -> Strings | None:
        return self.by_path.setdefault(path, set()) if size <= self._room else None

    def end(self, path: str) -> None:
        self._room -= sum(map(len, self.by_path.get(path, ())))


class FileScan:
    def __init__(
        self, database: Database, marks: Mapping[str, Any], thorough: bool = False, held: HeldStrings | None = None
    ) -> None:
        self._held = held or HeldStrings(room=0)
        self._database = database
        self._marks = marks
        self._thorough = thorough
        self._knowledge = Knowledge(database)
        self._sieves: dict[int | str, Sieve] = {}  # one for each way of searching

    def read(self, files: Present, progress: Progress) -> None:
        due = {
            file: status
            for file, status in files.items()
            if not self._trusted(file) or self._marks[file.path].stamp != stamp(file, status)
        }
        self._run("Scanning for leaks", due, self._read, progress)

    def look_back(self, files: Present, progress: Progress) -> None:
        """Searches for bare copies of the values that were learned after a file was read."""
        behind = {path for path, mark in self._marks.items() if mark.serial < self._knowledge.serial}
        self._run("Following values", {f: s for f, s in files.items() if f.path in behind}, self._search, progress)

    def _run(
        self, stage: str, files: Present, one: Callable[[AgentFile, os.stat_result], Sightings], progress: Progress
    ) -> None:
        results: list[Sightings] = []
        done, total, saved_at = 0, sum(status.st_size for status in files.values()), time.monotonic()
        for file, status in sorted(files.items(), key=lambda each: each[1].st_mtime):
            progress(stage, done, total)
            with suppress(FileNotFoundError):
                results.append(one(file, status))
            done += status.st_size
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                save_sightings(self._knowledge, results)
                results, saved_at = [], time.monotonic()
        save_sightings(self._knowledge, results)

    def _trusted(self, file: AgentFile) -> bool:
        mark = self._marks.get(file.path)
        if mark is None or not self._thorough:
            return mark is not None
        return bool(mark.rules == self._knowledge.rules(file.bank_id) and not mark.problem)

    def _read(self, file: AgentFile, status: os.stat_result) -> Sightings:
        knowledge = self._knowledge
        rules = knowledge.rules(file.bank_id)
        mark = {"offset": 0, "rules": rules, "serial": knowledge.serial, "problem": None}
        if grows(file) and self._trusted(file) and self._only_grew(file, status):
            mark = self._marks[file.path]._asdict()
        result = Sightings(mark | {"path": file.path, "bank_id": file.bank_id}, mark["offset"])  # type: ignore[arg-type]
        sieve = self._sieves.setdefault(rules, Sieve(partial(self._find, file.bank_id)))
        held = None if mark["offset"] else self._held.begin(file.path, status.st_size)

        def unread() -> Iterator[Document]:
            for document in _readable(file, result):
                result.mark["offset"] = document.settled
                if held is not None:
                    held.update(document.strings)
                yield document

        for document, matches in sieve.sift(unread()):
            result.places += self._places(file, status, document, matches)
        self._held.end(file.path)
        result.mark |= {"stamp": stamp(file, status), "seal": self._seal(file, result.mark["offset"])}
        return result

    def _find(self, bank_id: int | None, texts: list[bytes]) -> list[Match]:
        known = len(self._knowledge.secrets)
        detected = [(text, self._knowledge.detect(text, bank_id)) for text in texts]
        if len(self._knowledge.secrets) > known:  # what was clean may hold a bare copy
            for sieve in self._sieves.values():
                sieve.forget()
        return [match for each in detected for match in self._knowledge.with_copies(*each)]

    def _search(self, file: AgentFile, status: os.stat_result) -> Sightings:
        mark = self._marks[file.path]
        if mark.serial not in self._sieves:
            index = self._knowledge.index_after(mark.serial)
            self._sieves[mark.serial] = Sieve.of(lambda text: self._knowledge.with_copies(text, [], index))
        sieve, held = self._sieves[mark.serial], self._held.by_path.get(file.path)
        result = Sightings(mark._asdict() | {"serial": self._knowledge.serial}, None)
        # Another process may have read further since.
        if held and mark.stamp == stamp(file, status) and not sieve.search(held):
            return result
        for document, matches in sieve.sift(_readable(file, result)):
            result.places += self._places(file, status, document, matches)
        return result

    def _only_grew(self, file: AgentFile, status: os.stat_result) -> bool:
        mark = self._marks[file.path]
        same_file = mark.stamp.startswith(f"{status.st_ino}:")
        return bool(same_file and status.st_size > mark.offset and mark.seal == self._seal(file, mark.offset))

    def _seal(self, file: AgentFile, offset: int) -> str:
        if offset:
            with suppress(OSError), Path(file.path).open("rb", buffering=0) as stream:
                return self._knowledge.hasher.digest(bytes_before(stream, offset))
        return ""

    def _places(
        self, file: AgentFile, status: os.stat_result, document: Document, matches: list[Match]
    ) -> list[dict[str, Any]]:
        bank_id = file.bank_id
        if file.kind == HISTORY and isinstance(document.record, dict):
            names = (str(document.record.get(key)) for key in ("sessionId", "session_id", "project"))
            bank_id = next((self._owners[name] for name in names if name in self._owners), None)
        place = {"path": file.path, "position": document.position, "bank_id": bank_id, "kind": document.kind(file)}
        place["at"] = document.time() or status.st_mtime
        return [place | {"secret_id": secret_id} for secret_id in {match.secret_id for match in matches}]

    @cached_property
    def _owners(self) -> dict[str, int]:
        """The bank of each session and each folder."""
        sessions = select(FileRow.session, FileRow.bank_id)
        folders = select(MarkRow.value, MarkRow.bank_id).where(MarkRow.kind == "folder")
        with self._database.reading() as connection:
            return dict(connection.execute(sessions.union_all(folders)).all())


def _readable(file: AgentFile, result: Sightings) -> Iterator[Document]:
    try:
        yield from documents(file, result.replaces_from or 0)
    except UnreadableError as error:
        result.mark["problem"] = str(error)

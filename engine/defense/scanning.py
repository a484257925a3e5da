"""Scans files and banks, and records where each secret is."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, delete, func, update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.defense.catalog import signature
from engine.defense.detect.match import Match
from engine.defense.files.documents import Document, UnreadableError, documents, has_lines
from engine.defense.files.inventory import HISTORY, AgentFile
from engine.defense.files.listing import Present, stamp
from engine.defense.files.records import joined
from engine.defense.findings import SHOWN_ID
from engine.defense.fingerprints import FingerprintIndex
from engine.defense.knowledge import Knowledge
from engine.defense.stored import survey
from engine.progress import Progress
from engine.store.changes import record_event
from engine.store.database import Database
from engine.store.leak_tables import PlaceRow, ScannedRow, SecretRow
from engine.store.tables import BankRow, FileRow, MarkRow, TurnRow

STORED_TURN, STORED_FACT = "stored turn", "stored fact"
_SEALED_BYTES = 4096
_SAVE_SECONDS = 1
_BATCH_BYTES = 40_000
_MOST_REMEMBERED = 200_000
_MOST_HELD = 32_000_000  # characters

Strings = set[str | bytes]


@dataclass
class _Result:
    mark: dict[str, Any]
    replaces_from: int | None  # the places from this position on are replaced; none only adds
    places: list[dict[str, Any]] = field(default_factory=list)


class _Clean(set[int]):
    """The hashes of strings that held nothing. Clients write most strings twice, and agents read a file many times."""

    def search(self, strings: Iterable[str | bytes], find: Callable[[list[bytes]], list[Match]]) -> list[Match]:
        if not (fresh := [string for string in strings if hash(string) not in self]):
            return []
        if not (matches := find(joined(fresh))):
            if len(self) > _MOST_REMEMBERED:
                self.clear()
            self.update(map(hash, fresh))
        return matches


class HeldStrings:
    """The strings of files that were just read whole, so that looking back seldom has to parse them again."""

    def __init__(self, room: int = _MOST_HELD) -> None:
        self.by_path: dict[str, Strings] = {}
        self._room = room

    def begin(self, path: str, size: int) -> Strings | None:
        return self.by_path.setdefault(path, set()) if size <= self._room else None

    def end(self, path: str) -> None:
        self._room -= sum(map(len, self.by_path.get(path, ())))


def memory_path(bank_id: int) -> str:
    return f"memory:{bank_id}"


class FileScan:
    def __init__(
        self, database: Database, marks: Mapping[str, Any], thorough: bool = False, held: HeldStrings | None = None
    ) -> None:
        self._held = held or HeldStrings(room=0)
        self._database = database
        self._marks = marks
        self._thorough = thorough
        self._knowledge = Knowledge(database)
        self._indexes: dict[int, FingerprintIndex] = {}
        self._clean: dict[int | str, _Clean] = defaultdict(_Clean)  # one for each way of searching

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
        self, stage: str, files: Present, one: Callable[[AgentFile, os.stat_result], _Result], progress: Progress
    ) -> None:
        self._clean.clear()
        results: list[_Result] = []
        done, total, saved_at = 0, sum(status.st_size for status in files.values()), time.monotonic()
        for file, status in sorted(files.items(), key=lambda each: each[1].st_mtime):
            progress(stage, done, total)
            with suppress(FileNotFoundError):
                results.append(one(file, status))
            done += status.st_size
            if time.monotonic() - saved_at > _SAVE_SECONDS:
                _save(self._knowledge, results)
                results, saved_at = [], time.monotonic()
        _save(self._knowledge, results)

    def _trusted(self, file: AgentFile) -> bool:
        mark = self._marks.get(file.path)
        if mark is None or not self._thorough:
            return mark is not None
        return bool(mark.rules == _rules(self._knowledge, file.bank_id) and not mark.problem)

    def _read(self, file: AgentFile, status: os.stat_result) -> _Result:
        knowledge = self._knowledge
        rules = _rules(knowledge, file.bank_id)
        mark = {"offset": 0, "rules": rules, "serial": knowledge.serial, "problem": None}
        if has_lines(file) and self._trusted(file) and self._only_grew(file, status):
            mark = self._marks[file.path]._asdict()
        result = _Result(mark | {"path": file.path, "bank_id": file.bank_id}, mark["offset"])  # type: ignore[arg-type]
        clean, find = self._clean[rules], partial(self._find, file.bank_id)
        held = None if mark["offset"] else self._held.begin(file.path, status.st_size)
        for batch in _batches(_readable(file, result)):
            strings = dict.fromkeys(string for document in batch for string in document.strings())
            if held is not None:
                held.update(strings)
            if clean.search(strings, find):
                for document in batch:
                    if matches := clean.search(document.strings(), find):
                        result.places += self._places(file, status, document, matches)
            result.mark["offset"] = batch[-1].settled
        self._held.end(file.path)
        result.mark |= {"stamp": stamp(file, status), "seal": self._seal(file, result.mark["offset"])}
        return result

    def _find(self, bank_id: int | None, texts: list[bytes]) -> list[Match]:
        known = len(self._knowledge.secrets)
        detected = [(text, self._knowledge.detect(text, bank_id)) for text in texts]
        if len(self._knowledge.secrets) > known:  # what was clean may hold a bare copy
            for clean in self._clean.values():
                clean.clear()
        return [match for each in detected for match in self._knowledge.with_copies(*each)]

    def _search(self, file: AgentFile, status: os.stat_result) -> _Result:
        mark = self._marks[file.path]
        if mark.serial not in self._indexes:
            self._indexes[mark.serial] = self._knowledge.index_after(mark.serial)
        index = self._indexes[mark.serial]

        def copies(texts: list[bytes]) -> list[Match]:
            return [match for text in texts for match in self._knowledge.with_copies(text, [], index)]

        result = _Result(mark._asdict() | {"serial": self._knowledge.serial}, None)
        clean, held = self._clean[mark.serial], self._held.by_path.get(file.path)
        # Another process may have read further since.
        if held and mark.stamp == stamp(file, status) and not clean.search(held, copies):
            return result
        for document in _readable(file, result):
            if document.may_hold(index.copies) and (matches := clean.search(document.strings(), copies)):
                result.places += self._places(file, status, document, matches)
        return result

    def _only_grew(self, file: AgentFile, status: os.stat_result) -> bool:
        mark = self._marks[file.path]
        same_file = mark.stamp.startswith(f"{status.st_ino}:")
        return bool(same_file and status.st_size > mark.offset and mark.seal == self._seal(file, mark.offset))

    def _seal(self, file: AgentFile, offset: int) -> str:
        start = max(offset - _SEALED_BYTES, 0)
        if offset:
            with suppress(OSError), Path(file.path).open("rb", buffering=0) as stream:
                return self._knowledge.hasher.digest(os.pread(stream.fileno(), offset - start, start))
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


def _readable(file: AgentFile, result: _Result) -> Iterator[Document]:
    try:
        yield from documents(file, result.replaces_from or 0)
    except UnreadableError as error:
        result.mark["problem"] = str(error)


def _batches(every: Iterable[Document]) -> Iterator[list[Document]]:
    """Small documents are searched together first: a search costs something to start, and most find nothing."""
    batch: list[Document] = []
    size = 0
    for document in every:
        batch.append(document)
        size += len(document.raw)
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _rules(knowledge: Knowledge, bank_id: int | None) -> str:
    patterns = sorted(knowledge.patterns(bank_id).items())
    return knowledge.database.digest(signature(), repr(patterns), knowledge.pardons)


def scan_memory(database: Database, bank_id: int, knowledge: Knowledge | None = None) -> None:
    """A bank holds a secret only if its rule was off, or did not exist, when the text was stored."""
    knowledge, path = knowledge or Knowledge(database), memory_path(bank_id)
    with database.reading() as connection:
        revision = connection.scalar(select(BankRow.revision).where(BankRow.id == bank_id))
        turns = connection.execute(select(func.count(), func.max(TurnRow.id)).where(TurnRow.bank_id == bank_id)).one()
        old = connection.execute(select(ScannedRow).where(ScannedRow.path == path)).first()
    mark = {
        "stamp": f"{revision}:{turns[0]}:{turns[1]}",
        "rules": _rules(knowledge, bank_id),
        "serial": knowledge.serial,
    }
    if old and all(getattr(old, name) == value for name, value in mark.items()):
        return
    found = survey(database, bank_id, lambda text: knowledge.find(text, bank_id))
    result = _Result(mark | {"path": path, "bank_id": bank_id, "offset": 0, "seal": "", "problem": None}, -(2**62))
    # A fact's position is negative, to keep it apart from the turns'. Only a pinned one has words of its own.
    hits = [(hit, hit.row.id, STORED_TURN) for hit in found.turns]
    hits += [(hit, -hit.row.row, STORED_FACT) for hit in found.facts if hit.row.pinned]
    for hit, position, kind in hits:
        place = {"path": path, "position": position, "bank_id": bank_id, "kind": kind, "at": hit.row.said_at}
        result.places += [place | {"secret_id": secret_id} for secret_id in {match.secret_id for match in hit.matches}]
    _save(knowledge, [result])


def _save(knowledge: Knowledge, results: list[_Result]) -> None:
    if not results:
        return
    with knowledge.database.writing() as connection:
        knowledge.save(connection)
        with_places = set(connection.scalars(select(PlaceRow.path).distinct()).all())
        for result in results:
            if result.places or result.mark["path"] in with_places:
                _save_places(connection, result)
        connection.execute(insert(ScannedRow).prefix_with("OR REPLACE"), [result.mark for result in results])


def _save_places(connection: Connection, result: _Result) -> None:
    here = col(PlaceRow.path) == result.mark["path"]
    old = set(connection.execute(select(PlaceRow.position, PlaceRow.secret_id).where(here)).all())
    if result.replaces_from is not None:
        connection.execute(delete(PlaceRow).where(here, col(PlaceRow.position) >= result.replaces_from))
    if result.places:
        connection.execute(insert(PlaceRow).on_conflict_do_nothing(), result.places)
    new: dict[str, list[dict[str, Any]]] = {}
    for place in result.places:
        if (place["position"], place["secret_id"]) not in old:
            new.setdefault(place["secret_id"], []).append(place)
    for secret_id, places in new.items():
        secret = connection.execute(select(SecretRow).where(SecretRow.id == secret_id)).one()
        times = [place["at"] for place in places]
        news = not secret.last_seen or bool(secret.purged_at and secret.seen)
        if news:
            record_event(connection, places[0]["bank_id"], "leaked", secret_id[:SHOWN_ID], rule=secret.rule)
        seen = {"first_seen": min(secret.first_seen, *times), "last_seen": max(secret.last_seen, *times)}
        connection.execute(
            update(SecretRow).where(col(SecretRow.id) == secret_id), seen | {"seen": secret.seen and not news}
        )

"""Carries out a purge. One transaction cleans the banks and writes the journal; all that follows can be repeated."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from sqlalchemy import delete, insert, update
from sqlmodel import col, select

from engine.defense.files.documents import UnreadableError
from engine.defense.files.inventory import DATABASE, USERS_OWN, AgentFile, cursor_databases, settings_files
from engine.defense.files.overwrite import SealedEdit, clean_database, overwrite
from engine.defense.findings import SHOWN_ID
from engine.defense.knowledge import Knowledge
from engine.defense.memory_scan import memory_path
from engine.defense.policies import announce_change
from engine.defense.purge.plan import planned_values, running
from engine.defense.purge.sweep import Sweep
from engine.defense.purge.target import Target
from engine.defense.purge.verify import ByteSearch
from engine.defense.stored import Erasure, erase_new_copies
from engine.defense.values import PlannedValue, PurgePlan, PurgeReport, Trouble
from engine.errors import HolderSilentError, StoreError
from engine.progress import Progress, quietly
from engine.store.changes import Changes, record_event
from engine.store.database import Database
from engine.store.facts import among
from engine.store.leak_tables import PlaceRow, PurgeRow, ScannedRow, SecretRow
from engine.store.paths import real_path, stored_path
from engine.store.sent import servers_sent
from engine.store.tables import BankRow

if TYPE_CHECKING:
    from engine.service.service import Service

_LOCK_SECONDS = 60
_STILL_THERE = "a copy is still there, in a part that the client relies on, such as an id or a JSON key"


def run_purge(plan: PurgePlan, service: "Service", transcripts: bool, progress: Progress) -> PurgeReport:
    sweep: Sweep = plan.work
    unscanned = plan.unscanned if transcripts else ()
    if not plan.values:
        return PurgeReport((), (), 0, 0, 0, unscanned, (), ())
    try:
        with _lock(sweep.target.knowledge.database, _LOCK_SECONDS):
            journal = _begin(sweep, plan.values, transcripts, progress)
            return _Completion(sweep, service, journal, progress).run(plan.values, unscanned)
    except Timeout:
        raise StoreError("another purge is still running; try again when it ends") from None


def finish_journalled(database: Database, service: "Service") -> list[PurgeReport]:
    reports = []
    with suppress(Timeout), _lock(database, 0):
        with database.reading() as connection:
            journals = connection.execute(select(PurgeRow)).all()
        for journal in journals:
            target = Target(Knowledge(database), journal.secrets, journal.banks)
            values = planned_values(target, Counter(), Counter())
            reports.append(_Completion(Sweep(target), service, journal, quietly).run(values))
    return reports


@contextmanager
def _lock(database: Database, seconds: float) -> Iterator[None]:
    with FileLock(database.home.data / "purge.lock", timeout=seconds, mode=0o600):
        yield


def _begin(sweep: Sweep, values: tuple[PlannedValue, ...], transcripts: bool, progress: Progress) -> Any:
    target = sweep.target
    database = target.knowledge.database
    files = [
        {"file": file._replace(path=stored_path(file.path)), "edits": located.edits}
        for file, located in sweep.in_files(progress).items()
    ]
    in_memory = list(sweep.in_memory())
    with database.writing() as connection:
        target.knowledge.save(connection)
        purged = {"purged_at": time.time(), "seen": True, "harmless": False}
        connection.execute(update(SecretRow).where(among(SecretRow.id, target.secret_ids)), purged)
        announce_change(connection)
        for bank_id, find, found in in_memory:
            Erasure(Changes(database, connection, bank_id), find).run(found)
        for secret_id, value in zip(target.secret_ids, values, strict=True):
            counts = {"in_memory": value.in_memory, "in_files": value.in_files if transcripts else 0}
            rule = target.knowledge.secrets[secret_id].rule
            record_event(connection, target.banks[0], "purged", secret_id[:SHOWN_ID], rule=rule, **counts)
        entry = {"secrets": target.secret_ids, "banks": target.banks, "erased": [each[0] for each in in_memory]}
        entry |= {"transcripts": transcripts, "files": files if transcripts else []}
        row = connection.execute(insert(PurgeRow), entry).lastrowid
        return connection.execute(select(PurgeRow).where(PurgeRow.id == row)).one()


class _Completion:
    def __init__(self, sweep: Sweep, service: "Service", journal: Any, progress: Progress) -> None:
        self._sweep = sweep
        self._target = sweep.target
        self._database = sweep.target.knowledge.database
        self._service = service
        self._journal = journal
        self._progress = progress
        self._failures: dict[str, str] = {}
        self._changed: set[AgentFile] = set()

    def run(self, values: tuple[PlannedValue, ...], unscanned: tuple[Trouble, ...] = ()) -> PurgeReport:
        self._failures |= {trouble.path: trouble.reason for trouble in unscanned}
        for entry in self._journal.files:
            path, *rest = entry["file"]
            self._overwrite(AgentFile(real_path(path), *rest), [SealedEdit(*edit) for edit in entry["edits"]])
        left = self._sweep.in_files(self._progress)
        if self._journal.transcripts and left:  # the agent wrote more meanwhile
            for file, located in left.items():
                self._overwrite(file, located.edits)
            left = self._sweep.in_files(self._progress)
        self._clean_store()
        search = ByteSearch(self._target, self._progress)
        left_alone = self._verify(search)
        self._end([file.path for file in left])
        return PurgeReport(
            values,
            tuple(sorted(file.path for file in self._changed)),
            sum(located.copies.total() for located in left.values()),
            search.files,
            search.bytes,
            tuple(Trouble(*failure) for failure in self._failures.items()),
            tuple(left_alone),
            running(self._database.home.roots, [*self._changed, *left]),
            sent_to=servers_sent(self._database, self._target.secret_ids),
        )

    def _overwrite(self, file: AgentFile, edits: list[SealedEdit]) -> None:
        try:
            if file.kind == DATABASE:
                clean_database(file, self._target.finder(file.path, None))
            else:
                overwrite(file.path, edits, self._target.knowledge.hasher.digest)
            self._changed.add(file)
        except FileNotFoundError:
            return
        except UnreadableError as error:
            self._failures[file.path] = f"it could not be changed: {error}"

    def _clean_store(self) -> None:
        home = self._database.home
        with self._noting(home.database):
            erase_new_copies(self._database)
        with self._database.reading() as connection:
            trailing = select(BankRow.id).where(col(BankRow.erased_revision) > BankRow.indexed_revision)
            banks = {*self._journal.erased, *connection.scalars(trailing).all()}
        for done, bank_id in enumerate(sorted(banks)):
            self._progress("Rebuilding indexes", done, len(banks))
            with self._noting(home.indexes(bank_id)):
                self._service.compact(bank_id)
        with self._noting(home.database):
            self._database.erase_freed_bytes()

    @contextmanager
    def _noting(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (HolderSilentError, StoreError) as error:
            self._failures[str(path)] = str(error)

    def _verify(self, search: ByteSearch) -> list[Trouble]:
        """Adds to the failures, and returns the files that hold a value but are never changed."""
        home, files = self._database.home, self._sweep.files
        failed = [Trouble(str(home.database), "a copy is still stored") for _ in self._sweep.in_memory()]
        own = [file for file in files if file.kind == USERS_OWN]
        left_alone = [Trouble(file.path, "it is your own file") for file in own if files[file].copies]
        theirs = [file for file in files if file.kind != USERS_OWN] if self._journal.transcripts else []
        failed += [Trouble(file.path, "a copy is still there") for file in theirs if files[file].copies]
        failed += [
            Trouble(file.path, f"it could not be searched: {why}") for file in theirs if (why := files[file].problem)
        ]
        if self._target.follows:
            failed += search.holding(home.data.rglob("*"), "a copy is still there", ours=True)
            for file in theirs:
                if file.kind == DATABASE and file not in self._changed and search.holding(_parts(file), ""):
                    self._overwrite(file, [])  # it is in rows that were deleted
            failed += search.holding((path for file in theirs for path in _parts(file)), _STILL_THERE)
            left_alone += search.holding(settings_files(home.roots), "it is a client's settings")
            in_cursor = search.holding(
                cursor_databases(home.roots), "delete the chat in Cursor; its database cannot be changed"
            )
            (failed if self._journal.transcripts else left_alone).extend(in_cursor)
        for trouble in failed:
            self._failures.setdefault(trouble.path, trouble.reason)
        return left_alone

    def _end(self, still_holding: list[str]) -> None:
        changed = {file.path for file in self._changed}
        cleaned = changed.difference(still_holding).union(map(memory_path, self._journal.erased))
        with self._database.writing() as connection:
            ours = among(PlaceRow.secret_id, self._target.secret_ids)
            connection.execute(delete(PlaceRow).where(ours, among(PlaceRow.path, cleaned)))
            connection.execute(
                update(ScannedRow).where(among(ScannedRow.path, changed)).values(stamp="", offset=0, seal="")
            )
            connection.execute(delete(PurgeRow).where(col(PurgeRow.id) == self._journal.id))
            if self._failures:
                record_event(connection, self._target.banks[0], "purge incomplete", files=len(self._failures))


def _parts(file: AgentFile) -> list[Path]:
    return [Path(file.path + suffix) for suffix in (("", "-wal") if file.kind == DATABASE else ("",))]

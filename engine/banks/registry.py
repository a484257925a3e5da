"""The list of banks and the transcripts that belong to each."""

import os
from collections import defaultdict
from pathlib import Path

from sqlalchemy import func, update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.banks.resolver import Resolver, bank_named
from engine.errors import InvalidInputError, NotFoundError
from engine.home import Roots
from engine.sources.catalog import find_transcripts, starting_directory
from engine.sources.turn import Transcript
from engine.store.database import Database
from engine.store.tables import BankRow, FactRow, FileRow, MarkRow
from engine.values import BankSummary

MAX_NAME_BYTES = 192  # Hindsight's limit, so that any bank can be pushed there


def short_name(name: str) -> str:
    return name.rpartition("::")[2] or name


class Registry:
    def __init__(self, database: Database) -> None:
        self._database = database

    def bank_of(self, directory: Path, roots: Roots) -> int:
        return Resolver(self._database, roots).bank_of(directory)

    def bank_holding(self, transcript: Path) -> int | None:
        with self._database.reading() as connection:
            return connection.scalar(select(FileRow.bank_id).where(FileRow.path == str(transcript)))

    def transcripts(self, roots: Roots) -> dict[int, list[Transcript]]:
        """Every transcript on disk, by bank. A repository seen for the first time gets a bank that is not followed."""
        found = find_transcripts(roots)
        owners = self._owners()
        if new := [transcript for transcript in found if str(transcript.path) not in owners]:
            self._adopt(new, roots)
            owners = self._owners()
        grouped = defaultdict(list)
        for transcript in found:
            if bank_id := owners.get(str(transcript.path)):
                grouped[bank_id].append(transcript)
        return dict(grouped)

    def conversation(self, session: str, roots: Roots) -> tuple[int | None, list[Transcript]]:
        """Its bank and its files. Only one that is new, or has moved, is looked for on disk."""
        for look_on_disk in (False, True):
            if look_on_disk:
                self.transcripts(roots)
            with self._database.reading() as connection:
                rows = connection.execute(select(FileRow).where(FileRow.session == session)).all()
            if rows := [row for row in rows if os.path.exists(row.path)]:
                bank_id = rows[0].bank_id
                return bank_id, [
                    Transcript(Path(row.path), row.agent, session) for row in rows if row.bank_id == bank_id
                ]
        return None, []

    def find(self, name: str) -> int:
        """By its full name, or by the part after `::` if only one bank has that."""
        names = self.names()
        for spelling in (str, short_name, lambda full: short_name(full).casefold()):
            found = [bank_id for bank_id, full in names.items() if spelling(full) in (name, name.casefold())]
            if len(found) == 1:
                return found[0]
            if found:
                raise InvalidInputError(f"{name!r} could be {' or '.join(names[bank_id] for bank_id in found)}")
        raise NotFoundError(f'no bank is named {name!r}; run "hindsight-tui banks" to see them')

    def create(self, name: str) -> int:
        with self._database.writing() as connection:
            return bank_named(connection, _checked(name))

    def names(self, followed_only: bool = False) -> dict[int, str]:
        with self._database.reading() as connection:
            banks = connection.execute(select(BankRow.id, BankRow.name, BankRow.followed)).all()
        return {bank_id: name for bank_id, name, followed in banks if followed or not followed_only}

    def folders(self, bank_id: int) -> list[Path]:
        with self._database.reading() as connection:
            marks = select(MarkRow.value).where(MarkRow.kind == "folder", MarkRow.bank_id == bank_id)
            return sorted(map(Path, connection.scalars(marks).all()))

    def follow(self, bank_id: int) -> None:
        if bank_id not in self.names(followed_only=True):
            with self._database.writing() as connection:
                connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(followed=True))

    def rename(self, bank_id: int, name: str) -> None:
        with self._database.writing() as connection:
            if connection.scalar(select(BankRow.id).where(BankRow.name == _checked(name), BankRow.id != bank_id)):
                raise InvalidInputError(f"a bank named {name!r} exists; merge into it instead")
            connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(name=name))

    def summaries(self) -> list[BankSummary]:
        """Followed banks first, then repositories that have transcripts and could be added."""
        with self._database.reading() as connection:
            banks = connection.execute(select(BankRow.id, BankRow.name, BankRow.followed)).all()
            facts, files = (
                {bank: count for bank, count in connection.execute(select(column, func.count()).group_by(column))}
                for column in (col(FactRow.bank_id), col(FileRow.bank_id))
            )
            marks = connection.execute(select(MarkRow.bank_id, MarkRow.value).where(MarkRow.kind == "folder")).all()
        summaries = [
            BankSummary(
                name,
                followed,
                facts.get(bank_id, 0),
                files.get(bank_id, 0),
                tuple(sorted(folder for owner, folder in marks if owner == bank_id)),
            )
            for bank_id, name, followed in banks
            if followed or bank_id in facts or bank_id in files
        ]
        return sorted(summaries, key=lambda bank: (not bank.followed, bank.name.casefold()))

    def _owners(self) -> dict[str, int]:
        with self._database.reading() as connection:
            return {path: bank_id for path, bank_id in connection.execute(select(FileRow.path, FileRow.bank_id))}

    def _adopt(self, transcripts: list[Transcript], roots: Roots) -> None:
        started_in = {each: directory for each in transcripts if (directory := starting_directory(each))}
        if not started_in:
            return
        resolver = Resolver(self._database, roots)
        # Repositories that exist go first, since they know their deleted worktrees.
        directories = sorted(set(started_in.values()), key=lambda directory: (not os.path.exists(directory), directory))
        banks = {directory: resolver.bank_of(directory) for directory in directories}
        rows = [
            {"path": str(each.path), "bank_id": banks[directory], "agent": each.agent, "session": each.session}
            for each, directory in started_in.items()
        ]
        with self._database.writing() as connection:
            connection.execute(insert(FileRow).on_conflict_do_nothing(), rows)


def _checked(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise InvalidInputError(f"a bank's name must be printable and 1 to {MAX_NAME_BYTES} bytes long")
    return name

"""Decides which bank a directory belongs to, and makes one if none fits."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import select

from engine.banks.plugin import PluginSettings
from engine.banks.repository import Repository, find_repository
from engine.home import Roots
from engine.store.database import Database
from engine.store.tables import BankRow, MarkRow
from engine.text import encodable

Mark = tuple[str, str]
_NESTED_WORKTREE = re.compile(r"/(\.claude/worktrees|\.worktrees)/.+")


def bank_named(connection: Connection, name: str) -> int:
    """Makes the bank if there is none."""
    connection.execute(insert(BankRow).values(name=name).on_conflict_do_nothing())
    return int(connection.scalars(select(BankRow.id).where(BankRow.name == name)).one())


class Resolver:
    def __init__(self, database: Database, roots: Roots) -> None:
        self._database = database
        self._user = roots.user.resolve()
        self._plugin = PluginSettings.load(roots)

    def bank_of(self, directory: Path) -> int:
        directory = Path(encodable(str(directory)).replace("\0", "")).resolve()
        with self._database.reading() as connection:
            known = _all_marks(connection)
        if not os.path.exists(directory):  # unlike Path.exists, it survives a forbidden parent
            if (bank_id := self._former_owner(directory, known)) is not None:
                return bank_id
            directory = Path(_NESTED_WORKTREE.sub("", str(directory)) or directory)
        repository = find_repository(directory, self._user)
        main = repository.main if repository else directory
        project = main.name or "unknown"
        marks = self._marks(repository, known) if repository else [("folder", str(directory))]
        assigned = self._plugin.assigned_bank([directory, main], project)
        if not assigned and all(mark in known for mark in marks):
            return known[marks[0]]
        with self._database.writing() as connection:
            known = _all_marks(connection)
            if assigned:
                bank_id = bank_named(connection, assigned)
            elif (bank_id := _recognise(marks, known)) is None:
                bank_id = bank_named(connection, _free_name(connection, self._plugin.templated_bank(project), main))
            for kind, value in marks:
                mark = insert(MarkRow).values(kind=kind, value=value, bank_id=bank_id)
                moved = mark.on_conflict_do_update(index_elements=["kind", "value"], set_={"bank_id": bank_id})
                connection.execute(moved if kind in ("git", "folder") else mark.on_conflict_do_nothing())
        return bank_id

    def _former_owner(self, directory: Path, known: dict[Mark, int]) -> int | None:
        repositories = {bank_id for (kind, _), bank_id in known.items() if kind == "git"}
        for folder in (directory, *directory.parents):
            bank_id = known.get(("folder", str(folder)))
            if bank_id and (folder == directory or (bank_id in repositories and not self._user.is_relative_to(folder))):
                return bank_id
        return None

    def _marks(self, repository: Repository, known: dict[Mark, int]) -> list[Mark]:
        """The most telling first."""
        marks = [("git", str(repository.common))]
        bank_id = known.get(marks[0])
        if not any(kind == "root" and owner == bank_id for (kind, _), owner in known.items()):
            if origin := repository.origin():
                marks.append(("remote", self._database.digest("remote", origin)))
            marks += [("root", commit) for commit in repository.root_commits()]
        return marks + [("folder", str(folder)) for folder in sorted(repository.worktrees())]


def _all_marks(connection: Connection) -> dict[Mark, int]:
    return {(mark.kind, mark.value): mark.bank_id for mark in connection.execute(select(MarkRow)).all()}


def _recognise(marks: list[Mark], known: dict[Mark, int]) -> int | None:
    for mark in (marks[0], *_other_spellings(marks[0], known), *marks[1:]):
        if (bank_id := known.get(mark)) is None:
            continue
        theirs = [other for other, owner in known.items() if owner == bank_id]
        if mark[0] == "root" and not _cloned_or_moved(marks, theirs):
            continue
        # A path that another repository's worktree once had says nothing about this one.
        if mark[0] == "folder" and marks[0][0] == "git" and any(kind == "git" for kind, _ in theirs):
            continue
        return bank_id
    return None


def _other_spellings(place: Mark, known: Iterable[Mark]) -> Iterator[Mark]:
    """Paths to the same folder: through a link left by a move or, on macOS, in another letter case or Unicode form."""
    for kind, path in known:
        with suppress(OSError):
            if kind == place[0] and Path(path).samefile(place[1]):
                yield kind, path


def _cloned_or_moved(ours: Iterable[Mark], theirs: list[Mark]) -> bool:
    """Two repositories that one script set up can share a first commit and nothing else."""
    cloned = any(kind == "remote" for kind, _ in (*ours, *theirs))
    return cloned or not any(Path(value).exists() for kind, value in theirs if kind == "git")


def _free_name(connection: Connection, name: str, folder: Path) -> str:
    taken = set(connection.scalars(select(BankRow.name)).all())
    qualified = f"{name}@{folder.parent.name or 'root'}"
    if free := next((candidate for candidate in (name, qualified) if candidate not in taken), None):
        return free
    return next(candidate for number in count(2) if (candidate := f"{qualified}-{number}") not in taken)

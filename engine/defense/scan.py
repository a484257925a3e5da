"""Decides which of the agents' files need scanning. When none does, no detector is loaded."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import delete
from sqlmodel import col, select

from engine.defense.files.inventory import DATABASE, AgentFile, Inventory
from engine.home import Roots
from engine.progress import Progress, quietly
from engine.sources.tail import stamp_of
from engine.sources.turn import Transcript
from engine.store.database import Database
from engine.store.facts import among
from engine.store.leak_tables import FingerprintRow, PlaceRow, ScannedRow
from engine.store.tables import MarkRow

Transcripts = Mapping[int, Sequence[Transcript]]
Present = dict[AgentFile, os.stat_result]


def scan(database: Database, transcripts: Transcripts, roots: Roots, progress: Progress = quietly) -> None:
    """Reads what the files have gained."""
    present = list_files(database, transcripts, roots)
    marks = _marks(database, transcripts, present)
    changed = {
        file: status
        for file, status in present.items()
        if file.path not in marks or marks[file.path].stamp != stamp(file, status)
    }
    if changed:
        from engine.defense.scanning import FileScan

        FileScan(database, marks).read(changed, progress)
    with database.reading() as connection:
        unswept = connection.scalar(select(FingerprintRow.serial).where(~col(FingerprintRow.swept)).limit(1))
    if unswept:
        from engine.defense.stored import erase_new_copies

        erase_new_copies(database)


def scan_thoroughly(
    database: Database, transcripts: Transcripts, roots: Roots, progress: Progress = quietly, everything: bool = False
) -> None:
    """Also reads Codex's databases and the banks, and looks back over old text for new rules and new values."""
    from engine.defense.scanning import FileScan, scan_memory
    from engine.defense.stored import erase_new_copies

    present = list_files(database, transcripts, roots, costly=True, everything=everything)
    FileScan(database, _marks(database, transcripts, present), thorough=True).read(present, progress)
    erase_new_copies(database)
    for done, bank_id in enumerate(transcripts):
        progress("Scanning memory", done, len(transcripts))
        scan_memory(database, bank_id)
    FileScan(database, _marks(database, transcripts, present), thorough=True).look_back(present, progress)
    erase_new_copies(database)


def list_files(
    database: Database, transcripts: Transcripts, roots: Roots, costly: bool = False, everything: bool = False
) -> Present:
    marks = select(MarkRow.value, MarkRow.bank_id).where(MarkRow.kind == "folder")
    with database.reading() as connection:
        folders = connection.execute(marks if everything else marks.where(among(MarkRow.bank_id, transcripts))).all()
    inventory = Inventory(transcripts, {folder: bank_id for folder, bank_id in folders}, roots, everything)
    return _present([*inventory.files(), *(inventory.costly_files() if costly else ())])


def _present(files: Sequence[AgentFile]) -> Present:
    present = {}
    for file in {file.path: file for file in reversed(files)}.values():
        try:
            present[file] = os.stat(file.path)  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            present[file] = os.stat_result((0,) * 10, {"st_ctime_ns": 0})  # reading it will say why
    return present


def stamp(file: AgentFile, status: os.stat_result) -> str:
    if file.kind == DATABASE and (log := _present([file._replace(path=f"{file.path}-wal")])):
        return f"{stamp_of(status)} {stamp_of(*log.values())}"
    return stamp_of(status)


def _marks(database: Database, transcripts: Transcripts, present: Present) -> dict[str, Any]:
    """How far each file has been scanned. Files that have gone are forgotten."""
    paths = {file.path for file in present}
    ours = among(ScannedRow.bank_id, list(transcripts)) | col(ScannedRow.bank_id).is_(None)
    with database.reading() as connection:
        marks = {mark.path: mark for mark in connection.execute(select(ScannedRow).where(ours)).all()}
    if gone := [path for path in marks.keys() - paths if path.startswith("/") and not os.path.exists(path)]:
        with database.writing() as connection:
            for table in (ScannedRow, PlaceRow):
                connection.execute(delete(table).where(among(table.path, gone)))
    return marks

"""Decides which of the agents' files need scanning. When none does, no detector is loaded."""

import os
from typing import Any

from sqlalchemy import delete
from sqlmodel import col, select

from engine.defense.files.listing import Present, Transcripts, list_files, stamp
from engine.home import Roots
from engine.progress import Progress, quietly
from engine.store.database import Database
from engine.store.facts import among
from engine.store.leak_tables import FingerprintRow, PlaceRow, ScannedRow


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
    from engine.defense.knowledge import Knowledge
    from engine.defense.scanning import FileScan, HeldStrings, scan_memory
    from engine.defense.stored import erase_new_copies

    present = list_files(database, transcripts, roots, costly=True, everything=everything)
    held = HeldStrings()
    FileScan(database, _marks(database, transcripts, present), thorough=True, held=held).read(present, progress)
    erase_new_copies(database)
    knowledge = Knowledge(database)
    for done, bank_id in enumerate(transcripts):
        progress("Scanning memory", done, len(transcripts))
        scan_memory(database, bank_id, knowledge)
    FileScan(database, _marks(database, transcripts, present), thorough=True, held=held).look_back(present, progress)
    erase_new_copies(database)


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

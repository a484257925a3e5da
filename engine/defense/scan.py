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
    _forget_gone(database, PlaceRow, present)
    marks = _marks(database, present)
    changed = {
        file: status
        for file, status in present.items()
        if file.path not in marks or marks[file.path].stamp != stamp(file, status)
    }
    if changed:
        from engine.defense.detect.vendors import load_early

        load_early(database.home.cache)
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
    from engine.defense.memory_scan import scan_memory
    from engine.defense.scanning import FileScan, HeldStrings
    from engine.defense.stored import erase_new_copies

    present = list_files(database, transcripts, roots, costly=True, everything=everything)
    _forget_gone(database, ScannedRow, present)
    held = HeldStrings()
    FileScan(database, _marks(database, present), thorough=True, held=held).read(present, progress)
    erase_new_copies(database)
    knowledge = Knowledge(database)
    for done, bank_id in enumerate(transcripts):
        progress("Scanning memory", done, len(transcripts))
        scan_memory(knowledge, bank_id)
    FileScan(database, _marks(database, present), thorough=True, held=held).look_back(present, progress)
    erase_new_copies(database)


def _marks(database: Database, present: Present) -> dict[str, Any]:
    """How far each file has been scanned."""
    theirs = select(ScannedRow).where(among(ScannedRow.path, (file.path for file in present)))
    with database.reading() as connection:
        return {mark.path: mark for mark in connection.execute(theirs).all()}


def _forget_gone(database: Database, listed_in: type[PlaceRow | ScannedRow], present: Present) -> None:
    with database.reading() as connection:
        others = set(connection.scalars(select(listed_in.path).distinct()).all()) - {file.path for file in present}
    if gone := [path for path in others if path.startswith("/") and not os.path.exists(path)]:
        with database.writing() as connection:
            for table in (ScannedRow, PlaceRow):
                connection.execute(delete(table).where(among(table.path, gone)))

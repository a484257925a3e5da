"""The agents' files that exist now, and a stamp that shows when one has changed."""

import os
from collections.abc import Mapping, Sequence

from sqlmodel import select

from engine.defense.files.inventory import DATABASE, AgentFile, Inventory
from engine.home import Roots
from engine.sources.tail import stamp_of
from engine.sources.turn import Transcript
from engine.store.database import Database
from engine.store.facts import among
from engine.store.tables import MarkRow

Transcripts = Mapping[int, Sequence[Transcript]]
Present = dict[AgentFile, os.stat_result]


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

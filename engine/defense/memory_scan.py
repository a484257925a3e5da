"""Scans a bank. It holds a secret only if the rule was off, or did not exist, when the text was stored."""

from sqlalchemy import func
from sqlmodel import select

from engine.defense.knowledge import Knowledge
from engine.defense.sightings import Sightings, save_sightings
from engine.defense.stored import survey
from engine.store.leak_tables import ScannedRow
from engine.store.tables import BankRow, TurnRow

STORED_TURN, STORED_FACT = "stored turn", "stored fact"


def memory_path(bank_id: int) -> str:
    return f"memory:{bank_id}"


def scan_memory(knowledge: Knowledge, bank_id: int) -> None:
    path = memory_path(bank_id)
    with knowledge.database.reading() as connection:
        revision = connection.scalar(select(BankRow.revision).where(BankRow.id == bank_id))
        turns = connection.execute(select(func.count(), func.max(TurnRow.id)).where(TurnRow.bank_id == bank_id)).one()
        old = connection.execute(select(ScannedRow).where(ScannedRow.path == path)).first()
    mark = {"stamp": f"{revision}:{turns[0]}:{turns[1]}", "rules": knowledge.rules(bank_id), "serial": knowledge.serial}
    if (not turns[0] and not old) or (old and all(getattr(old, name) == value for name, value in mark.items())):
        return
    found = survey(knowledge.database, bank_id, lambda text: knowledge.find(text, bank_id), derived=False)
    result = Sightings(mark | {"path": path, "bank_id": bank_id, "offset": 0, "seal": "", "problem": None}, -(2**62))
    # A fact's position is negative, to keep it apart from the turns'.
    hits = [(hit, hit.row.id, STORED_TURN) for hit in found.turns]
    hits += [(hit, -hit.row.row, STORED_FACT) for hit in found.facts]
    for hit, position, kind in hits:
        place = {"path": path, "position": position, "bank_id": bank_id, "kind": kind, "at": hit.row.said_at}
        result.places += [place | {"secret_id": secret_id} for secret_id in {match.secret_id for match in hit.matches}]
    save_sightings(knowledge, [result])

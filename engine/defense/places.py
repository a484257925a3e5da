"""Goes back to where a secret was found. Neither the value nor its context is kept anywhere else."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from sqlmodel import select

from engine.defense.detect.match import SEPARATOR, Match
from engine.defense.files.documents import UnreadableError, documents
from engine.defense.files.inventory import AgentFile
from engine.defense.knowledge import Knowledge
from engine.defense.memory_scan import STORED_FACT, STORED_TURN
from engine.defense.redaction import redacted
from engine.defense.stored import fact_text, turn_text
from engine.store.tables import FactRow, TurnRow

_CONTEXT_CHARACTERS = 90


def whole_matches(knowledge: Knowledge, secret_id: str, places: Iterable[Any], bank_id: int) -> Iterator[Match]:
    for place in places:
        for text in _texts(knowledge, place):
            for match in knowledge.find(text, getattr(place, "bank_id", bank_id)):
                if match.secret_id == secret_id and match.value:
                    yield match


def context(knowledge: Knowledge, secret_id: str, place: Any, bank_id: int) -> str | None:
    """The words around it, with this secret masked and any other redacted."""
    for text in _texts(knowledge, place):
        matches = knowledge.find(text, bank_id)
        if own := next((match for match in matches if match.secret_id == secret_id), None):
            before, _, after = redacted([text[: own.start], text[own.start : own.end], text[own.end :]], matches)
            before = before.rpartition(SEPARATOR.decode())[2][-_CONTEXT_CHARACTERS:]
            after = after.partition(SEPARATOR.decode())[0][:_CONTEXT_CHARACTERS]
            return f"{before}{knowledge.secrets[secret_id].preview}{after}".strip()
    return None


def _texts(knowledge: Knowledge, place: Any) -> list[bytes]:
    with knowledge.database.reading() as connection:
        if place.kind == STORED_TURN:
            return list(map(turn_text, connection.execute(select(TurnRow).where(TurnRow.id == place.position)).all()))
        if place.kind == STORED_FACT:
            return list(map(fact_text, connection.execute(select(FactRow).where(FactRow.row == -place.position)).all()))
    with suppress(FileNotFoundError, UnreadableError):
        for document in documents(AgentFile(place.path, place.kind), place.position):
            return document.texts()
    return []

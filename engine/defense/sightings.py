"""Records how far a file or a bank was scanned, and where each secret was seen in it."""

from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, delete, update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.defense.findings import SHOWN_ID
from engine.defense.knowledge import Knowledge
from engine.store.changes import record_event
from engine.store.leak_tables import PlaceRow, ScannedRow, SecretRow


@dataclass
class Sightings:
    mark: dict[str, Any]  # a ScannedRow
    replaces_from: int | None  # the places from this position on are replaced; none only adds
    places: list[dict[str, Any]] = field(default_factory=list)


def save_sightings(knowledge: Knowledge, results: list[Sightings]) -> None:
    if not results:
        return
    with knowledge.database.writing() as connection:
        knowledge.save(connection)
        with_places = set(connection.scalars(select(PlaceRow.path).distinct()).all())
        for result in results:
            if result.places or result.mark["path"] in with_places:
                _save_places(connection, result)
        connection.execute(insert(ScannedRow).prefix_with("OR REPLACE"), [result.mark for result in results])


def _save_places(connection: Connection, result: Sightings) -> None:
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

"""Reading findings, and the user's word on each."""

import secrets
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, func, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from engine.defense.catalog import rule_named
from engine.defense.policies import PARDONS, announce_change
from engine.defense.values import Finding, HarmlessValue, Place, Trouble
from engine.errors import InvalidInputError, NotFoundError
from engine.store.changes import record_event
from engine.store.database import Database
from engine.store.facts import among
from engine.store.leak_tables import FingerprintRow, PlaceRow, ScannedRow, SecretRow
from engine.store.meta import write_meta

SHOWN_ID = 12


def in_banks(bank_ids: Collection[int]) -> ColumnElement[bool]:
    """A place that belongs to no bank counts for these, unless its secret is known from other banks alone."""
    other = aliased(PlaceRow)
    elsewhere = exists().where(col(other.secret_id) == PlaceRow.secret_id, col(other.bank_id).is_not(None))
    here = elsewhere.where(among(other.bank_id, bank_ids))
    return among(PlaceRow.bank_id, bank_ids) | (col(PlaceRow.bank_id).is_(None) & (here | ~elsewhere))


def _leaked(bank_ids: Collection[int]) -> ColumnElement[bool]:
    return ~col(SecretRow.harmless) & exists().where(col(PlaceRow.secret_id) == SecretRow.id, in_banks(bank_ids))


def list_findings(database: Database, bank_ids: Collection[int]) -> list[Finding]:
    """Those not yet rotated first, then the certain ones, then the newest."""
    with database.reading() as connection:
        rows = connection.execute(select(SecretRow).where(_leaked(bank_ids))).all()
        found = connection.execute(select(PlaceRow).where(in_banks(bank_ids)).order_by(col(PlaceRow.at).desc())).all()
    places = defaultdict(list)
    for place in found:
        in_memory = not place.path.startswith("/")
        path = str(database.home.database) if in_memory else place.path
        places[place.secret_id].append(Place(path, place.position, place.kind, place.at, in_memory))
    findings = [_finding(row, tuple(places[row.id])) for row in rows]
    return sorted(findings, key=lambda each: (bool(each.rotated_at), not each.certain, -each.last_seen, each.id))


def _finding(row: Any, places: tuple[Place, ...]) -> Finding:
    rule = rule_named(row.rule)
    state = (row.certain, row.followed, row.first_seen, row.last_seen, row.seen, row.rotated_at, row.purged_at)
    return Finding(row.id[:SHOWN_ID], row.rule, rule.title, row.preview, *state, rule.revoke, places)


def count_unseen(connection: Connection, bank_id: int) -> int:
    return connection.execute(select(func.count()).where(~col(SecretRow.seen), _leaked([bank_id]))).scalar_one()


def mark_seen(connection: Connection, bank_id: int) -> None:
    connection.execute(update(SecretRow).where(~col(SecretRow.seen), _leaked([bank_id])).values(seen=True))


def full_id(connection: Connection, finding_id: str) -> str:
    start = finding_id.strip().lower()
    starting = select(SecretRow.id).where(col(SecretRow.id).startswith(start, autoescape=True)).limit(2)
    found = connection.scalars(starting).all() if start else []
    if not found:
        raise NotFoundError('no finding has that id; run "hindsight-tui scan" to see ids')
    if len(found) > 1:
        raise InvalidInputError("several findings have an id that starts that way; give more of it")
    return found[0]


def places_of(connection: Connection, secret_id: str) -> list[Any]:
    return list(connection.execute(select(PlaceRow).where(PlaceRow.secret_id == secret_id)).all())


def set_rotated(connection: Connection, bank_id: int, secret_id: str, at: float | None) -> None:
    connection.execute(update(SecretRow).where(col(SecretRow.id) == secret_id).values(rotated_at=at, seen=True))
    record_event(connection, bank_id, "rotated" if at else "not rotated", secret_id[:SHOWN_ID])


def set_harmless(connection: Connection, bank_id: int, secret_id: str, harmless: bool) -> None:
    connection.execute(update(SecretRow).where(col(SecretRow.id) == secret_id).values(harmless=harmless))
    if harmless:
        connection.execute(delete(PlaceRow).where(col(PlaceRow.secret_id) == secret_id))
    else:
        write_meta(connection, PARDONS, secrets.token_hex(8))
    announce_change(connection)
    record_event(connection, bank_id, "harmless" if harmless else "not harmless", secret_id[:SHOWN_ID])


def forget_values(connection: Connection, rules: Collection[str]) -> None:
    """Lets go of what these patterns found, unless it was purged. The next scan finds whatever still matches."""
    unclaimed = among(SecretRow.rule, rules), col(SecretRow.purged_at).is_(None), ~col(SecretRow.harmless)
    if secret_ids := connection.scalars(select(SecretRow.id).where(*unclaimed)).all():
        for table in (PlaceRow, FingerprintRow):
            connection.execute(delete(table).where(among(table.secret_id, secret_ids)))
        connection.execute(delete(SecretRow).where(*unclaimed))
        write_meta(connection, PARDONS, secrets.token_hex(8))


def harmless_values(connection: Connection) -> list[HarmlessValue]:
    rows = connection.execute(select(SecretRow).where(col(SecretRow.harmless))).all()
    return [HarmlessValue(row.id[:SHOWN_ID], row.rule, row.preview) for row in rows]


def unscanned(connection: Connection, bank_ids: Collection[int]) -> list[Trouble]:
    ours = among(ScannedRow.bank_id, bank_ids) | col(ScannedRow.bank_id).is_(None)
    rows = connection.execute(select(ScannedRow).where(ours, col(ScannedRow.problem).is_not(None))).all()
    return [Trouble(row.path, row.problem) for row in rows]

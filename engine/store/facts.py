"""Reading facts."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Connection, func
from sqlmodel import col, select

from engine.errors import InvalidInputError, NotFoundError
from engine.store.database import fetch
from engine.store.paths import PathText, stored_path
from engine.store.tables import ConversationRow, FactRow, TurnRow
from engine.text import fold
from engine.values import Fact, FactFilter, Source

_BY_ROWS = """
    SELECT fact.row, fact.id, kind, text, reason, author, fact.said_at, entities, superseded_by, edited, muted,
        agent, session, turn.uuid,
        (SELECT group_concat(uuid, char(10)) FROM (
            SELECT DISTINCT cited.uuid FROM span JOIN turn AS cited ON cited.id = span.turn_id
            WHERE span.fact_row = fact.row AND span.turn_id != fact.turn_id ORDER BY cited.said_at DESC
        ))
    FROM fact JOIN turn ON turn.id = fact.turn_id JOIN conversation ON conversation.id = turn.conversation_id
    WHERE fact.row IN (SELECT value FROM json_each(:rows))
"""


def among(field: Any, values: Iterable[object]) -> ColumnElement[bool]:
    """`IN` for any number of values: SQLite limits how many may be bound one by one."""
    if isinstance(field.type, PathText):
        values = map(stored_path, map(str, values))
    return col(field).in_(select(func.json_each(json.dumps(list(values))).table_valued("value").c.value))


def facts_by_row(connection: Connection, rows: Sequence[int]) -> dict[int, Fact]:
    """In the order asked for, less those that have gone."""
    found = {}
    for record in fetch(connection, _BY_ROWS, {"rows": json.dumps(list(rows))}):
        row, fact_id, kind, words, reason, author, said_at, entities, successor, edited, muted, *origin = record
        agent, session, main, others = origin
        source = Source(agent, session, (main, *(others.split("\n") if others else ())))
        names = tuple(orjson.loads(entities))
        found[row] = Fact(
            fact_id, kind, words, reason, author, said_at, names, successor, bool(edited), bool(muted), source
        )
    return {row: found[row] for row in rows if row in found}


def matching(bank_id: int, wanted: FactFilter) -> list[ColumnElement[bool]]:
    conditions = [col(FactRow.bank_id) == bank_id]
    conditions += [func.instr(FactRow.folded, word) > 0 for word in fold(wanted.words).split()]
    if wanted.kinds:
        conditions.append(col(FactRow.kind).in_(wanted.kinds))
    if wanted.since is not None:
        conditions.append(col(FactRow.said_at) >= wanted.since)
    if wanted.until is not None:
        conditions.append(col(FactRow.said_at) < wanted.until)
    if wanted.agent or wanted.session:
        turns = select(TurnRow.id).join(ConversationRow, col(ConversationRow.id) == TurnRow.conversation_id)
        if wanted.agent:
            turns = turns.where(ConversationRow.agent == wanted.agent)
        if wanted.session:
            turns = turns.where(col(ConversationRow.session).startswith(wanted.session, autoescape=True))
        conditions.append(col(FactRow.turn_id).in_(turns.where(ConversationRow.bank_id == bank_id)))
    return conditions


def fact_rows(connection: Connection, bank_id: int, wanted: FactFilter) -> list[int]:
    """Newest first."""
    ordered = select(FactRow.row).where(*matching(bank_id, wanted)).order_by(col(FactRow.said_at).desc()).subquery()
    # One JSON array is several times quicker to fetch than 100,000 rows, and holds the GIL for less of that.
    rows: list[int] = json.loads(connection.execute(select(func.json_group_array(ordered.c.row))).scalar_one())
    return rows


def find_fact(connection: Connection, bank_id: int, fact_id: str) -> Any:
    """The row of the fact with this id, or with this unambiguous start of one."""
    start = fact_id.strip().lower()
    within = select(FactRow).where(FactRow.bank_id == bank_id, FactRow.id >= start, FactRow.id < start + "\x7f")
    found = connection.execute(within.limit(2)).all() if start else []
    if not found:
        raise NotFoundError('no fact has that id; run "hindsight-tui facts" to see ids')
    if len(found) > 1:
        raise InvalidInputError("several facts have an id that starts that way; give more of it")
    return found[0]

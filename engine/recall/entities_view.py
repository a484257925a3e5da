"""A bank's entities and their neighbours, read straight from SQLite, so that no lease is needed."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from sqlalchemy import text
from sqlmodel import select

from engine.errors import NotFoundError
from engine.retain.entities import entity_key
from engine.store.database import Database
from engine.store.facts import facts_by_row
from engine.store.tables import BankRow
from engine.text import fold
from engine.values import Entity, Neighbourhood

MAX_NEIGHBOURS = 100
MAX_FACTS = 200
_MENTIONS = text("""
    SELECT json_group_array(json_array(row, json(entities))) FROM (
        SELECT row, entities FROM fact WHERE bank_id = :bank AND entities != '[]'
        ORDER BY superseded_by IS NOT NULL, kind = 'note', kind != 'decision', said_at DESC
    )
""")


@dataclass(frozen=True)
class _Mentions:
    names: dict[str, str]  # each key's commonest spelling
    rows: dict[str, list[int]]  # the facts that name it, current decisions first; the most named key first
    keys: dict[int, tuple[str, ...]]


def top_entities(database: Database, bank_id: int, words: str = "", limit: int = 100) -> list[Entity]:
    """The most named first. `words` narrows them, in any spelling."""
    mentions = _mentions(database, bank_id)
    keys: Iterable[str] = mentions.rows
    for word in fold(words).split():
        key = entity_key(word) or word
        keys = [each for each in keys if key in each or word in mentions.names[each].casefold()]
    return [Entity(mentions.names[key], len(mentions.rows[key])) for key in list(keys)[:limit]]


def neighbourhood(database: Database, bank_id: int, name: str) -> Neighbourhood:
    mentions = _mentions(database, bank_id)
    if (key := entity_key(name)) not in mentions.rows:
        raise NotFoundError("no fact names that file, symbol, tool or person")
    rows = mentions.rows[key]
    shared = Counter(other for row in rows for other in mentions.keys[row] if other != key)
    neighbours = [Entity(mentions.names[other], facts) for other, facts in shared.most_common(MAX_NEIGHBOURS)]
    with database.reading() as connection:
        facts = facts_by_row(connection, rows[:MAX_FACTS])
    return Neighbourhood(Entity(mentions.names[key], len(rows)), neighbours, list(facts.values()))


def _mentions(database: Database, bank_id: int) -> _Mentions:
    with database.reading() as connection:
        revision = connection.scalars(select(BankRow.revision).where(BankRow.id == bank_id)).first()
    return _mentions_at(database, bank_id, revision)


@lru_cache(maxsize=1)
def _mentions_at(database: Database, bank_id: int, _revision: int | None) -> _Mentions:
    with database.reading() as connection:
        facts = json.loads(connection.execute(_MENTIONS, {"bank": bank_id}).scalar_one())
    spellings = [name for name, _ in Counter(name for _, names in facts for name in names).most_common()]
    key_of = {name: entity_key(name) for name in spellings}
    keys = {row: tuple(dict.fromkeys([key_of[name] for name in names])) for row, names in facts}
    rows = defaultdict(list)
    for row, named in keys.items():
        for key in named:
            rows[key].append(row)
    ranked = dict(sorted(rows.items(), key=lambda each: (-len(each[1]), each[0])))
    return _Mentions({key_of[name]: name for name in reversed(spellings)}, ranked, keys)

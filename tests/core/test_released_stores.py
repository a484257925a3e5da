"""`released/N.sql` is a dump of a database that schema version N wrote. Add one for each release; never change one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from engine.store.database import Database
from engine.store.migrations import current_version
from engine.values import Query

RELEASED = sorted(Path(__file__).with_name("released").glob("*.sql"))


def shape(path):
    columns = """SELECT m.name, c.name, c.type, c."notnull", c.pk FROM sqlite_master m, pragma_table_info(m.name) c"""
    indexes = "SELECT m.tbl_name, m.name, i.name FROM sqlite_master m, pragma_index_info(m.name) i"
    with closing(sqlite3.connect(path)) as database:
        return {*database.execute(columns), *database.execute(indexes)}


def test_the_current_version_has_a_dump():
    assert str(current_version()) in [dump.stem for dump in RELEASED]


@pytest.mark.parametrize("dump", RELEASED, ids=lambda dump: dump.stem)
def test_a_released_store_opens_whole_with_todays_schema(world, dump):
    world.home.data.mkdir(parents=True)
    with closing(sqlite3.connect(world.home.database)) as database:
        database.executescript(f"{dump.read_text(encoding='utf-8')}\nPRAGMA user_version = {dump.stem};")
        database.execute("PRAGMA journal_mode = WAL")
    bank = world.memory.bank_named("shop")
    assert world.memory.service.settle(bank.id) is None
    newer = bank.recall(Query("background jobs")).hits[0].fact
    assert [(fact.text, fact.edited) for fact in bank.detail(newer.id).timeline] == [
        ("Run background jobs on Celery", False),
        ("Run background jobs on Procrastinate", True),
    ]
    assert "海外" in bank.recall(Query("日時の保存")).hits[0].fact.reason
    fresh = world.home._replace(data=world.user / "fresh")
    Database(fresh).close()
    assert shape(world.home.database) == shape(fresh.database)

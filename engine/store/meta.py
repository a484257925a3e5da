"""Small named values that belong to no other table."""

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import select

from engine.store.tables import MetaRow


def read_meta(connection: Connection, name: str) -> str:
    return connection.scalar(select(MetaRow.value).where(MetaRow.name == name)) or ""


def write_meta(connection: Connection, name: str, value: str) -> None:
    row = insert(MetaRow).values(name=name, value=value)
    connection.execute(row.on_conflict_do_update(index_elements=["name"], set_={"value": value}))

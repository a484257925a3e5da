"""The vectors cached in SQLite, from which every index of them is built."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, text
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.progress import Progress, quietly
from engine.recall.encoder import Encoder
from engine.store.database import Database
from engine.store.tables import FactRow, VectorRow

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from engine.recall.arrays import Floats

_FACTS_AT_ONCE = 128
_BLOBS = text("""
    SELECT fact_row, data FROM json_each(:rows) JOIN vector ON fact_row = value WHERE model = coalesce(:model, model)
""")
_WORDS = select(FactRow.row, FactRow.text, FactRow.reason).add_columns(col(FactRow.kind), col(FactRow.context))


def pending_count(connection: Connection, bank_id: int, model: str) -> int:
    return connection.execute(select(func.count()).where(FactRow.bank_id == bank_id, _lacks_vector(model))).scalar_one()


def embed_pending(database: Database, bank_id: int, encoder: Encoder, progress: Progress = quietly) -> None:
    """Newest first. Each step commits, so being cut off loses only that step."""
    with database.reading() as connection:
        newest = select(FactRow.row).where(FactRow.bank_id == bank_id, _lacks_vector(encoder.name))
        rows = connection.scalars(newest.order_by(col(FactRow.said_at).desc())).all()
    for done in range(0, len(rows), _FACTS_AT_ONCE):
        progress("Embedding facts", done, len(rows))
        _embed_rows(database, encoder, rows[done : done + _FACTS_AT_ONCE])


def _embed_rows(database: Database, encoder: Encoder, rows: Sequence[int]) -> None:
    """Caches the vectors that these facts lack. One that is reworded meanwhile stays pending."""
    with database.reading() as connection:
        facts = pending_facts(connection, encoder.name, rows)
    if blobs := embed_facts(encoder, facts):
        with database.writing() as connection:
            current = set(pending_facts(connection, encoder.name, rows))
            if new := [{"fact_row": fact.row, "data": blobs[fact.row]} for fact in facts if fact in current]:
                connection.execute(insert(VectorRow).prefix_with("OR REPLACE").values(model=encoder.name), new)


def pending_facts(connection: Connection, model: str, rows: Sequence[int]) -> Sequence[Any]:
    return connection.execute(_WORDS.where(col(FactRow.row).in_(rows), _lacks_vector(model))).all()


def embed_facts(encoder: Encoder, facts: Sequence[Any]) -> dict[int, bytes]:
    """Each blob is a byte that counts its vectors, then those, a signed byte to a dimension.

    Every fact has its text's. All but plain notes also have their topic's, which takes in their context.
    """
    from engine.recall.topics import embed_topics

    said = [f"{fact.text} {fact.reason or ''}".strip() for fact in facts]
    vectors = encoder.embed(said)
    texts = dict(zip((fact.row for fact in facts), _codes(vectors), strict=True))
    places = [place for place, fact in enumerate(facts) if fact.kind != "note" or fact.context]
    mixed = embed_topics(encoder, [said[at] for at in places], vectors[places], [facts[at].context for at in places])
    topics = dict(zip((facts[at].row for at in places), _codes(mixed), strict=True))
    return {row: b"\2" + code + topics[row] if row in topics else b"\1" + code for row, code in texts.items()}


def read_blobs(connection: Connection, rows: Sequence[int], model: str | None) -> dict[int, bytes]:
    return {
        row: data for row, data in connection.execute(_BLOBS, {"rows": json.dumps(list(rows)), "model": model}).all()
    }


def unpack(blobs: Sequence[bytes], topics: bool = True) -> "NDArray[np.int8]":
    """One vector of each blob. A note's text stands for its topic."""
    import numpy as np

    width = (len(blobs[0]) - 1) // blobs[0][0] if blobs else 0
    chosen = (blob[-width:] if topics else blob[1 : 1 + width] for blob in blobs)
    return np.frombuffer(b"".join(chosen), dtype=np.int8).reshape(len(blobs), width)


def read_vectors(
    connection: Connection, rows: Sequence[int], model: str | None = None
) -> tuple[list[int], "Floats", "Floats"]:
    """The rows that have vectors, in the order given, with unit vectors of their texts and of their topics.

    Name the model if the user may have just changed it: vectors of two models cannot be compared.
    """
    from engine.recall.arrays import unit

    blobs = read_blobs(connection, rows, model)
    found = [row for row in rows if row in blobs]
    ordered = [blobs[row] for row in found]
    return found, unit(unpack(ordered, topics=False).astype("f4")), unit(unpack(ordered).astype("f4"))


def _codes(vectors: "Floats") -> list[bytes]:
    scaled = vectors * 127 / abs(vectors).max(axis=1, keepdims=True)
    return [code.tobytes() for code in scaled.round().astype("i1")]


def _lacks_vector(model: str) -> Any:
    return ~select(VectorRow.fact_row).where(VectorRow.fact_row == FactRow.row, VectorRow.model == model).exists()

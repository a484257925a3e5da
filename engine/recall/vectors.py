"""The vectors cached in SQLite, from which every index of them is built."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, func, text
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.recall.encoder import Encoder
from engine.store.database import Database
from engine.store.tables import FactRow, VectorRow

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from engine.recall.arrays import Floats

_BLOBS = text("""
    SELECT fact_row, data FROM json_each(:rows) JOIN vector ON fact_row = value WHERE model = coalesce(:model, model)
""")
_WORDS = select(FactRow.row, FactRow.text, FactRow.reason, FactRow.context)


def pending_count(connection: Connection, bank_id: int, model: str) -> int:
    return connection.execute(select(func.count()).where(*_pending(bank_id, model))).scalar_one()


def embed_pending(database: Database, bank_id: int, encoder: Encoder, limit: int) -> int:
    """Returns how many facts were embedded, newest first. One that was reworded meanwhile stays pending."""
    with database.reading() as connection:
        facts = pending_facts(connection, bank_id, encoder.name, limit)
    if not facts:
        return 0
    blobs = embed_facts(encoder, facts)
    with database.writing() as connection:
        current = set(connection.execute(_WORDS.where(col(FactRow.row).in_([fact.row for fact in facts]))).all())
        if rows := [{"fact_row": fact.row, "data": blobs[fact.row]} for fact in facts if fact in current]:
            connection.execute(insert(VectorRow).prefix_with("OR REPLACE").values(model=encoder.name), rows)
    return len(facts)


def pending_facts(connection: Connection, bank_id: int, model: str, limit: int) -> Sequence[Any]:
    newest = _WORDS.where(*_pending(bank_id, model)).order_by(col(FactRow.said_at).desc())
    return connection.execute(newest.limit(limit)).all()


def embed_facts(encoder: Encoder, facts: Sequence[Any]) -> dict[int, bytes]:
    """Each blob is a byte that counts its vectors, then the text's and any context's, a signed byte to a dimension."""
    import numpy as np

    parts = {fact.row: [f"{fact.text} {fact.reason or ''}".strip(), *filter(None, [fact.context])] for fact in facts}
    texts = list(dict.fromkeys(part for each in parts.values() for part in each))
    vectors = encoder.embed(texts)
    codes = dict(zip(texts, np.rint(vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)), strict=True))
    return {
        row: bytes([len(each)]) + np.array([codes[part] for part in each], dtype=np.int8).tobytes()
        for row, each in parts.items()
    }


def read_blobs(connection: Connection, rows: Sequence[int], model: str | None) -> dict[int, bytes]:
    return {
        row: data for row, data in connection.execute(_BLOBS, {"rows": json.dumps(list(rows)), "model": model}).all()
    }


def unpack(blobs: Sequence[bytes]) -> tuple["NDArray[np.int8]", "NDArray[np.int64]", "NDArray[np.int64]"]:
    """All their vectors, and where among these each blob's text and context are."""
    import numpy as np

    counts = np.array([blob[0] for blob in blobs], dtype=np.int64)
    ends = np.cumsum(counts)
    codes = np.frombuffer(b"".join(blob[1:] for blob in blobs), dtype=np.int8)
    return codes.reshape(int(counts.sum()), -1 if blobs else 0), ends - counts, ends - 1


def read_vectors(
    connection: Connection, rows: Sequence[int], model: str | None = None
) -> tuple[list[int], "Floats", "Floats"]:
    """The rows that have vectors, in the order given, with unit vectors of their texts and of their contexts.

    Name the model if the user may have just changed it: vectors of two models cannot be compared.
    """
    import numpy as np

    blobs = read_blobs(connection, rows, model)
    found = [row for row in rows if row in blobs]
    codes, texts, contexts = unpack([blobs[row] for row in found])
    vectors = codes.astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return found, vectors[texts], vectors[contexts]


def _pending(bank_id: int, model: str) -> list[Any]:
    cached = select(VectorRow.fact_row).where(VectorRow.fact_row == FactRow.row, VectorRow.model == model)
    return [FactRow.bank_id == bank_id, ~cached.exists()]

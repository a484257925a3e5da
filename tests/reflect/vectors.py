from functools import cache

from engine.recall.encoder import DEFAULT_MODEL, load_encoder
from engine.recall.vectors import embed_rows, pending_rows


def embed(world):
    """Vectors with no inference of what replaces what, which would settle some pairs before a person saw them."""
    with world.memory.database.reading() as connection:
        rows = pending_rows(connection, world.bank.id, DEFAULT_MODEL)
    embed_rows(world.memory.database, _encoder(world.home.cache), rows)


@cache
def _encoder(folder):
    return load_encoder(folder, DEFAULT_MODEL)

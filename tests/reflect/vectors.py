from functools import cache

from engine.recall.encoder import DEFAULT_MODEL, load_encoder
from engine.recall.vectors import embed_pending


def embed(world):
    """Vectors with no inference of what replaces what, which would settle some pairs before a person saw them."""
    embed_pending(world.memory.database, world.bank.id, _encoder(world.home.cache))


@cache
def _encoder(folder):
    return load_encoder(folder, DEFAULT_MODEL)

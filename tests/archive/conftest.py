import json
import zipfile

import pytest

from engine.archive.importing import import_contents
from engine.archive.reader import read_archive
from engine.archive.snapshot import snapshot
from engine.archive.writer import write_archive
from engine.progress import quietly
from tests.conftest import CACHE
from tests.world import World


@pytest.fixture
def laptop(tmp_path):
    """Another machine, whose database has another key."""
    other = World(tmp_path / "laptop", CACHE)
    yield other
    other.close()


def export(world, path):
    database = world.memory.database
    with path.open("wb") as file:
        write_archive(snapshot(database, world.bank.id), file, database.digest, quietly)
    return path


def take_in(world, path):
    database = world.memory.database
    return import_contents(database, world.bank.id, read_archive(database, path, quietly), quietly)


def zipped(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content if isinstance(content, (bytes, str)) else json.dumps(content))
    return path


def hindsight_entries(*documents, **manifest):
    entries = {f"documents/{index:06}.json": document for index, document in enumerate(documents)}
    return {**entries, "manifest.json": {"source_bank_id": "team", "document_count": len(documents), **manifest}}


def document(name, text, *facts, **fields):
    """As a server exports one that fits in a chunk."""
    return {
        "id": name,
        "original_text": text,
        "chunks": [{"chunk_index": 0, "chunk_text": text}],
        "facts": [
            {"text": fact, "fact_type": "world", "chunk_index": 0, "mentioned_at": "2026-03-01T09:00:00Z", **fields}
            for fact in facts
        ],
    }

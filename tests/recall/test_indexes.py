import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine.recall.chroma_index import ChromaIndex
from engine.recall.vectors import embed_pending, pending_count, read_vectors

HERON = "The heron service signs every payout"


class CancelledError(Exception):
    pass


def run(world, program, **environment):
    start = """
import sys
from engine.home import Home
from engine.recall.encoder import DEFAULT_MODEL, load_encoder
from engine.recall.index import BankIndex
from engine.store.database import Database
from engine.values import Query
database = Database(Home.from_environment())
"""
    command = [sys.executable, "-c", start + program]
    return subprocess.run(command, env=world.env | environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def found(shelf, query):
    """Each strategy's first answer."""
    return {text for each in ("keyword", "semantic") for text in shelf.texts(query, limit=1, strategies=(each,))}


def holds(data, vector):
    """At any scale and any offset."""
    start = vector[:32] / np.linalg.norm(vector[:32])
    for shift in range(4) if len(data) > 200 else ():
        floats = np.frombuffer(data, np.float32, (len(data) - shift) // 4, shift)
        floats = np.where(np.abs(floats) < 2, floats, 0).astype(float)
        lengths = np.sqrt(np.convolve(floats**2, np.ones(32), "valid"))
        if (np.correlate(floats, start) > 0.999 * lengths + 1e-6).any():
            return True
    return False


def test_vectors_are_cached_newest_first_and_read_back(empty_shelf, encoder, monkeypatch):
    def stop_after_one(_stage, done, _total):
        if done:
            raise CancelledError

    shelf = empty_shelf
    monkeypatch.setattr("engine.recall.vectors._FACTS_AT_ONCE", 1)
    new = shelf.add("Use B", kind="decision", reason="it is cheaper", context="which plan for storage?", days_ago=1)
    old = shelf.add(HERON, days_ago=9)
    with pytest.raises(CancelledError):
        embed_pending(shelf.database, 1, encoder, stop_after_one)
    with shelf.database.reading() as connection:
        assert [pending_count(connection, 1, model) for model in (encoder.name, "another")] == [1, 2]
        rows, texts, topics = read_vectors(connection, [old, new])
        assert read_vectors(connection, [old])[0] == []
    said, around = encoder.embed(["Use B it is cheaper", "which plan for storage?"])
    assert rows == [new]
    assert texts[0] @ said == pytest.approx(1, abs=0.005)
    assert topics[0] @ around > texts[0] @ around + 0.1


def test_a_vector_of_words_that_changed_meanwhile_is_not_stored(empty_shelf, encoder):
    row = empty_shelf.add(HERON)

    class Overtaken:
        name = encoder.name

        def embed(self, texts, *_):
            empty_shelf.change(row, text="Reworded")
            return encoder.embed(texts)

    embed_pending(empty_shelf.database, 1, Overtaken())
    with empty_shelf.database.reading() as connection:
        assert pending_count(connection, 1, encoder.name) == 1


def test_a_trailing_index_shows_nothing_erased_and_follows_an_edit(shelf):
    erased, edited = shelf.add(HERON), shelf.add("The osprey job runs hourly")
    shelf.catch_up()
    shelf.erase(erased)
    shelf.change(edited, text="The kestrel job runs hourly")
    assert not any("heron" in text or "osprey" in text for text in shelf.texts("heron osprey"))
    shelf.catch_up()
    assert found(shelf, "kestrel") == {"The kestrel job runs hourly"}
    assert shelf.texts("osprey", strategies=("keyword",)) == []


def test_files_are_private_and_hold_no_words(shelf):
    shelf.add(HERON)
    shelf.catch_up()
    shelf.index.close()
    assert {path.parts[len(shelf.folder.parts)] for path in shelf.files()} == {"keywords", "vectors"}
    assert not any(b"heron" in data.lower() for data in shelf.files().values())
    assert not any(path.stat().st_mode & 0o077 for path in (shelf.folder.parent, *shelf.folder.parent.rglob("*")))


def test_compacting_leaves_no_trace_of_an_erased_fact(shelf):
    row = shelf.add(HERON)
    shelf.catch_up()
    with shelf.database.reading() as connection:
        (vector,) = read_vectors(connection, [row])[1]
    (word,) = shelf.index._keywords.hashed({"heron": 1})

    def left():
        shelf.reopen()
        files = shelf.files().values()
        return [any(word in data for data in files), any(holds(data, vector) for data in files)]

    assert left() == [True, True]
    shelf.erase(row)
    shelf.index.compact(shelf.encoder.name)
    shelf.catch_up()
    assert left() == [False, False]
    before = shelf.files()
    shelf.index.compact(shelf.encoder.name)
    assert shelf.files() == before
    assert found(shelf, "thumbnails") == {"Thumbnails are resized to 320 pixels on upload."}


@pytest.mark.parametrize("pattern", ["*.seg", "*.toc", "chroma.sqlite3", "*.bin", "seal.json"])
def test_damaged_files_are_read_around_and_then_rebuilt(shelf, pattern):
    shelf.add(HERON)
    shelf.catch_up()
    shelf.reopen(owner=False)
    damaged = list(shelf.folder.rglob(pattern))
    for path in damaged:
        path.write_bytes(b"\xfe" * 200)
    assert damaged
    assert found(shelf, "heron payout") == {HERON}
    shelf.reopen()
    shelf.catch_up()
    assert found(shelf, "heron payout") == {HERON}
    shelf.index.close()
    assert b"\xfe" * 200 not in shelf.files().values()


def test_a_folder_deleted_under_the_owner_comes_back(shelf):
    shelf.catch_up()
    shutil.rmtree(shelf.folder)
    shelf.add(HERON)
    shelf.catch_up()
    assert found(shelf, "heron payout") == {HERON}
    assert list(shelf.folder.rglob("*.seg"))
    assert list(shelf.folder.rglob("chroma.sqlite3"))


def test_no_unused_memory_of_the_process_reaches_chromas_files(shelf, world):
    embed_pending(shelf.database, 1, shelf.encoder)
    program = """
import chromadb
litter = [b"heron" * (size // 5) for size in (400, 4000, 40_000) for _ in range(200)]
del litter
BankIndex(database, 1, owner=True).catch_up_vectors(DEFAULT_MODEL)
"""
    for _opening in range(2):
        run(world, program, MALLOC_ARENA_MAX="1")
        graph = [data for path, data in shelf.files().items() if path.name in ("data_level0.bin", "length.bin")]
        assert len(graph) == 2
        assert not any(any(data) for data in graph)


def test_a_large_graph_is_filled_in_steps_and_survives_reopening(shelf, monkeypatch):
    monkeypatch.setattr("engine.recall.chroma_index._STEP", 600)
    shelf.add(*(f"Box {number}" for number in range(1100)))
    row = shelf.add(HERON)
    embed_pending(shelf.database, 1, shelf.encoder)
    assert shelf.index.catch_up_vectors(shelf.encoder.name)
    assert shelf.texts("who signs payouts?", strategies=("semantic",))[0] == HERON
    assert not shelf.index.catch_up_vectors(shelf.encoder.name)
    shelf.reopen()
    assert not shelf.index.catch_up_vectors(shelf.encoder.name)
    assert row in shelf.index._chroma.nearest(shelf.encoder.embed([HERON]), 3)[0]


def test_a_refresh_finds_what_was_just_stored_and_writes_nothing(shelf):
    shelf.catch_up()
    shelf.add(HERON, days_ago=0)
    before = shelf.files()
    shelf.index.refresh(shelf.encoder)
    assert found(shelf, "heron payout") == {HERON}
    assert shelf.files() == before


def test_chroma_ignores_the_settings_of_the_users_project(shelf, world):
    (world.repo / ".env").write_bytes("# 設定\nCHROMA_API_IMPL=not.a.Module\n".encode("shift_jis"))
    embed_pending(shelf.database, 1, shelf.encoder)
    run(world, "BankIndex(database, 1, owner=True).catch_up_vectors(DEFAULT_MODEL)", CHROMA_API_IMPL="not.a.Module")
    assert list(shelf.folder.rglob("chroma.sqlite3"))


def test_chroma_proposes_the_nearest(shelf, monkeypatch):
    monkeypatch.setattr("engine.recall.search._EXACT_FACTS", 0)
    answers, nearest = [], ChromaIndex.nearest
    monkeypatch.setattr(ChromaIndex, "nearest", lambda *given: answers.append(nearest(*given)) or answers[-1])
    row = shelf.add(HERON)
    shelf.catch_up()
    assert shelf.texts("who signs payouts?")[0] == HERON
    assert answers[0][0][0] == row


def test_a_cancelled_import_goes_on_later_and_recall_never_waits_for_it(shelf):
    shelf.add(HERON)
    shelf.catch_up()
    shelf.add(*(f"Shipment {number} left the depot" for number in range(600)))
    answers = []

    def recall_then_cancel(*_):
        with ThreadPoolExecutor(1) as pool:
            answers.append(pool.submit(found, shelf, "heron payout").result(timeout=60))
        raise CancelledError

    with pytest.raises(CancelledError):
        shelf.index.catch_up_keywords(recall_then_cancel)
    assert answers == [{HERON}]
    shelf.index.catch_up_keywords()
    shelf.reopen(owner=False)
    assert shelf.texts("shipment 417", strategies=("keyword",))[0] == "Shipment 417 left the depot"


def test_scores_do_not_depend_on_how_the_index_grew(shelf):
    for number in range(30):
        row = shelf.add(f"Shipment {number} left the {'north ' * (number % 3)}depot")
        shelf.index.catch_up_keywords()
        if number % 4 == 0:
            shelf.change(row, text=f"Shipment {number} came back north")
    shelf.index.catch_up_keywords()
    grown = shelf.hits("north shipment depot", limit=30)
    shutil.rmtree(shelf.folder)
    shelf.reopen()
    shelf.index.catch_up_keywords()
    rebuilt = shelf.hits("north shipment depot", limit=30)
    assert {hit.fact.id: hit.score for hit in grown} == pytest.approx({hit.fact.id: hit.score for hit in rebuilt})


def test_a_reader_finds_the_newest_facts_without_chroma_or_a_write(shelf, world):
    shelf.catch_up()
    shelf.index.close()
    shelf.add(HERON, days_ago=0)
    before = shelf.files()
    program = """
reader = BankIndex(database, 1, owner=False)
hit = reader.recall(Query("支払いに署名するのは heron？"), load_encoder(database.home.cache)).hits[0]
print(hit.fact.text, hit.ranks["semantic"], hit.ranks["keyword"], "chromadb" in sys.modules)
"""
    assert run(world, program) == f"{HERON} 1 1 False\n"
    assert shelf.files() == before

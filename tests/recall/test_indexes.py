import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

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


def test_vectors_are_cached_newest_first_and_read_back(empty_shelf, encoder):
    shelf = empty_shelf
    new = shelf.add("Use B", kind="decision", reason="it is cheaper", context="which plan for storage?", days_ago=1)
    old = shelf.add(HERON, days_ago=9)
    assert embed_pending(shelf.database, 1, encoder, 1) == 1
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

    embed_pending(empty_shelf.database, 1, Overtaken(), 10)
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
    traces = [
        *shelf.index._keywords.hashed({"heron": 1}),
        shelf.index._snapshot.vectors.at(shelf.index._snapshot.vectors.slots[-1:]).tobytes()[:64],
    ]

    def left():
        shelf.reopen()
        return [any(trace in data for data in shelf.files().values()) for trace in traces]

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


def test_chroma_ignores_the_settings_of_the_users_project(shelf, world):
    (world.repo / ".env").write_bytes("# 設定\nCHROMA_API_IMPL=not.a.Module\n".encode("shift_jis"))
    embed_pending(shelf.database, 1, shelf.encoder, 100)
    run(world, "BankIndex(database, 1, owner=True).catch_up_vectors(DEFAULT_MODEL)", CHROMA_API_IMPL="not.a.Module")
    assert list(shelf.folder.rglob("chroma.sqlite3"))


def test_chroma_proposes_the_nearest(shelf, monkeypatch):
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

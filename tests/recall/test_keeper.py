import threading

import pytest

from engine.progress import quietly
from engine.service.keeper import Keeper
from engine.service.model_slot import ModelSlot
from engine.values import Query
from tests.extraction.test_changes_of_mind import CELERY, LABELS, RQ, replaced
from tests.world import wait_until


@pytest.fixture
def keeper(world):
    made = Keeper(world.memory.database, ModelSlot(world.home))
    yield made
    made.close()


def found_by_meaning(keeper, bank, words):
    return [hit.fact.text for hit in keeper.recall(bank.id, Query(words)).hits if "semantic" in hit.ranks]


def test_only_the_banks_last_asked_and_the_largest_stay_open(world, keeper, monkeypatch):
    monkeypatch.setattr("engine.service.keeper._OPEN_BANKS", 2)
    asked, large, other, last = banks = [world.memory.bank_named(name, create=True) for name in "abcd"]
    for bank in banks:
        bank.retain(f"The mascot of {bank.name} is a heron")
    large.retain("Invoices are numbered by year")
    keeper.recall(asked.id, Query("mascot"))
    for bank in banks:
        keeper.settle(bank.id, quietly)
    assert [keeper.is_open(bank.id) for bank in banks] == [True, True, False, False]
    assert found_by_meaning(keeper, other, "bird") == ["The mascot of c is a heron"]
    last.retain("Its name is Quillmoth")
    keeper.settle(last.id, quietly)
    assert len(found_by_meaning(keeper, last, "bird")) == 2


def test_a_new_fact_does_not_wait_for_chroma_to_fill(world, keeper, monkeypatch):
    monkeypatch.setattr("engine.recall.chroma_index._STEP", 1)
    bank, stages = world.bank, []
    for number in range(4):
        bank.retain(f"Shelf {number} holds spare parts")

    def progress(stage, *_):
        if stage == "Indexing vectors" and stage not in stages:
            bank.retain("The mascot is a heron")
        stages.append(stage)

    keeper.settle(bank.id, progress)
    assert stages[stages.index("Indexing vectors") + 1 :].count("Indexing vectors") == 4
    assert stages[-4:] == ["Indexing vectors"] * 4 and "Embedding facts" in stages[stages.index("Indexing vectors") :]


def test_whoever_waits_for_a_settling_sees_its_progress(world, keeper):
    bank, reached, seen = world.bank, threading.Event(), []
    bank.retain("The mascot is a heron")

    def stall(stage, *_):
        if stage == "Embedding facts":
            reached.set()
            wait_until(lambda: seen)

    first = threading.Thread(target=keeper.settle, args=(bank.id, stall))
    first.start()
    wait_until(reached.is_set)
    keeper.settle(bank.id, lambda *step: seen.append(step))
    first.join()
    assert seen[0] == ("Embedding facts", 0, 1)


def test_changes_of_mind_are_found_across_steps_but_only_so_far_back(world, monkeypatch):
    monkeypatch.setattr("engine.curate.succession._JUDGED_AT_ONCE", 1)
    for days_ago, said in ((9, CELERY), (7, LABELS), (3, RQ)):
        world.conversation(*said, days_ago=days_ago)
    assert list(replaced(world)) == [CELERY[0]]
    world.conversation("We decided to call the router Quillmoth.", "Noted.", days_ago=1)
    monkeypatch.setattr("engine.curate.succession._LOOK_BACK", 1)
    assert list(replaced(world)) == [CELERY[0]]  # not judged again
    world.conversation("We decided to keep invoices for seven years.", "Noted.", days_ago=20)
    assert not replaced(world)

"""What the user did to a fact outlasts a better extractor, and a repeat adds a source rather than a fact."""

from dataclasses import replace

import pytest
from sqlalchemy import update

from engine.retain import derive
from engine.store.tables import TurnRow
from tests.extraction.test_changes_of_mind import CELERY, LABELS, RQ, replaced

CODENAME = ("We decided to call the router Quillmoth, because the vendor is Zanthrope.", "Noted.")


@pytest.fixture
def improve(world, monkeypatch):
    """Extracts every turn again with an extractor that words each fact differently."""

    def extract_again():
        extract = derive.extract
        reworded = lambda *given: [replace(each, text=f"v2 {each.text}") for each in extract(*given)]  # noqa: E731
        monkeypatch.setattr(derive, "extract", reworded)
        with world.memory.database.writing() as connection:
            connection.execute(update(TurnRow).values(extraction=0))
        world.sync()

    return extract_again


def decision(world, words):
    [fact] = [fact for fact in world.facts(words, kinds=("decision",)) if words in fact.text]
    return fact


def test_a_fact_is_reworded_and_keeps_its_id(world, improve):
    world.conversation(*CODENAME)
    world.sync()
    before = decision(world, "Quillmoth")
    improve()
    assert decision(world, "Quillmoth") == replace(before, text=f"v2 {before.text}")


def test_an_edit_holds(world, improve):
    world.conversation(*CODENAME, *LABELS)
    world.sync()
    world.bank.edit(decision(world, "Quillmoth").id, text="The router is called Heron.", reason="")
    improve()
    assert {fact.text for fact in world.facts(kinds=("decision",))} == {
        "The router is called Heron.",
        f"v2 {LABELS[0]}",
    }
    assert not any(word in world.texts() for word in ("Quillmoth", "Zanthrope"))


def test_a_deletion_holds_even_of_an_accepted_proposal(world, improve):
    proposal = "I'd name the router Quillmoth. It matches the vendor's name, Zanthrope."
    world.conversation("what do we call it", proposal, "yes, do that", "Renamed to Quillmoth.", *LABELS)
    world.sync()
    world.bank.delete([decision(world, "Quillmoth").id])
    improve()
    assert not any(word in world.texts() for word in ("Quillmoth", "Zanthrope"))
    assert decision(world, "MinIO").text.startswith("v2")


def test_a_link_and_an_unlink_hold(world, improve):
    for days_ago, said in ((9, CELERY), (7, CODENAME), (5, LABELS), (3, RQ)):
        world.conversation(*said, days_ago=days_ago)
    assert list(replaced(world)) == [CELERY[0]]
    world.bank.link(decision(world, "use Celery").id, decision(world, "RQ").id, linked=False)
    world.bank.link(decision(world, "Quillmoth").id, decision(world, "MinIO").id, linked=True)
    improve()
    assert replaced(world) == {"We decided to call the router Quillmoth": LABELS[0]}


def test_repeats_merge_and_keep_every_source(world, improve):
    first = world.conversation("We decided to call the router Quillmoth.", "Noted.", days_ago=9)
    second = world.conversation(*CODENAME, days_ago=3)
    for extract_again in (world.sync, improve):
        extract_again()
        merged = decision(world, "Quillmoth")
        assert (merged.reason, merged.source.session) == ("the vendor is Zanthrope.", second.session)
        assert len([turn for turn in world.bank.detail(merged.id).turns if turn.cited]) == 2
    world.bank.delete_conversation(second.session)
    left = decision(world, "Quillmoth")
    assert (left.reason, left.source.session) == (None, first.session)


def test_a_conversation_read_turn_by_turn_gives_the_same_facts_as_read_whole(world):
    turns = [
        "our lawyers say labels can't leave the building",
        "I'd keep the parcel labels in MinIO. It speaks S3, so nothing else has to change.",
        "yes do that",
        "Labels are stored in a bucket now. I'll keep weights as kilograms in a float.",
        "no, weights are whole grams",
        "Changed to an integer column in grams.",
        "the carrier rejects the whole manifest if a total is off by a rounding error",
        "I added a test for the totals.",
    ]
    growing = world.conversation()
    for start in range(0, len(turns), 2):
        growing.says(*turns[start : start + 2])
        world.sync()
    piecewise = world.texts()
    world.bank.delete_conversation(growing.session)
    world.conversation(*turns, days_ago=2)
    world.sync()
    assert world.texts() == piecewise
    assert "rounding error" in piecewise

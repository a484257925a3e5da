import pytest

from engine.errors import InvalidInputError, NotFoundError
from tests.core.test_sync import LATER, fork

CODENAME = "We decided to call the billing service Quillmoth, because the vendor is Zanthrope."
ECHO = "Noted: the billing service is now Quillmoth. I renamed the folder to match."


@pytest.fixture
def talk(world):
    conversation = world.conversation(CODENAME, ECHO, LATER, "The worker now starts with the web process.")
    world.retain()
    return conversation


def decision(world):
    return next(fact for fact in world.facts("billing") if fact.author == "user")


def read_again(world, conversation):
    fork(conversation)
    conversation.path.write_text("\n" + conversation.path.read_text())
    world.retain()


def test_a_deleted_facts_words_are_in_no_file_of_ours(world, talk):
    world.sync()
    assert b"quillmoth" in world.stored_bytes()
    world.bank.delete([decision(world).id])
    world.sync()
    assert not any(word in world.stored_bytes() for word in (b"quillmoth", b"zanthrop"))
    assert "Procrastinate" in world.texts()


def test_a_deletion_survives_reading_again_but_the_same_words_can_be_said_anew(world, talk):
    world.bank.delete([decision(world).id])
    read_again(world, talk)
    assert "Quillmoth" not in world.texts()
    talk.says(CODENAME)
    world.retain()
    assert "Quillmoth" in world.texts()


def test_an_edit_erases_what_it_removes_and_survives_reading_again(world, talk):
    fact = decision(world)
    world.bank.edit(fact.id, "Call the billing service Ledger", "")
    read_again(world, talk)
    assert (decision(world).id, decision(world).text) == (fact.id, "Call the billing service Ledger")
    assert b"quillmoth" not in world.stored_bytes()


@pytest.mark.parametrize("change", ["delete", "edit"])
def test_undo_brings_back_the_fact_and_its_sources(world, talk, change):
    fact = decision(world)
    before = world.bank.detail(fact.id)
    (world.bank.delete([fact.id]) if change == "delete" else world.bank.edit(fact.id, "Something else")).undo()
    after = world.bank.detail(fact.id)
    assert (after.fact, after.turns) == (before.fact, before.turns)


@pytest.mark.parametrize("whole_bank", [False, True])
def test_a_deleted_conversation_or_bank_is_not_read_back(world, talk, whole_bank):
    if whole_bank:
        world.bank.delete_bank()
    else:
        world.bank.delete_conversation(talk.session[:8])
    read_again(world, talk)
    assert world.facts() == []
    assert b"procrastinate" not in world.stored_bytes()


def test_the_users_link_holds_until_undone(world, talk):
    older, newer = decision(world), world.facts("Procrastinate")[0]
    world.bank.link(newer.id, older.id, True)
    world.sync()
    assert [fact.id for fact in world.bank.detail(older.id).timeline] == [older.id, newer.id]
    world.bank.link(newer.id, older.id, False)
    assert decision(world).superseded_by is None


def test_a_document_replaces_its_earlier_version(world):
    world.bank.add_document("notes.md", "Invoices are numbered by the Aardwolf sequence in the ledger.")
    world.bank.add_document("notes.md", "Invoices are numbered by year and month in the ledger.")
    assert "year and month" in world.texts()
    assert b"aardwolf" not in world.stored_bytes()


def test_merging_keeps_both_banks_facts_and_repositories(world, talk):
    blog = world.repository("code/blog")
    world.memory.bank_at(blog).retain("Posts are written in Markdown")
    world.memory.bank_at(blog).merge_into(world.bank)
    assert "Markdown" in world.texts() and "Quillmoth" in world.texts()
    assert world.memory.bank_at(blog).id == world.bank.id


def test_bad_input_changes_nothing(world, talk):
    before = world.facts()
    for text in ("  ", "x" * 10_001):
        with pytest.raises(InvalidInputError):
            world.bank.edit(before[0].id, text)
    with pytest.raises(NotFoundError):
        world.bank.delete([before[0].id, "no-such-id"])
    assert world.facts() == before

"""A fact that was said several times keeps nothing of a telling that the user took away."""

import pytest

PLAIN = "We decided to run background jobs on Procrastinate."
REASON = "the Quillmoth cluster has no Redis"


@pytest.mark.parametrize(("place", "pinned"), [(0, False), (2, False), (1, True)])
def test_a_deleted_conversations_reason_goes_with_it(world, place, pinned):
    texts = [PLAIN, PLAIN]
    texts.insert(place, f"{PLAIN[:-1]} because {REASON}.")
    conversations = [world.conversation(text, days_ago=9 - day) for day, text in enumerate(texts)]
    world.retain()
    [fact] = world.facts()
    assert "Quillmoth" in fact.reason
    if pinned:
        world.bank.mute(fact.id, True)
    world.bank.delete_conversation(conversations[place].session)
    assert [(each.text, each.reason) for each in world.facts()] == [(fact.text, None)]
    assert b"quillmoth" not in world.stored_bytes()


def test_a_reason_that_another_conversation_gave_stays(world):
    explained = f"{PLAIN[:-1]} because {REASON}."
    first, *_ = (world.conversation(text, days_ago=9 - day) for day, text in enumerate([explained, PLAIN, explained]))
    world.retain()
    world.bank.delete_conversation(first.session)
    assert ["Quillmoth" in fact.reason for fact in world.facts()] == [True]


def test_a_word_is_followed_in_any_letter_case_and_script(world):
    world.conversation(
        "We decided to call the billing service Éclair7 after 1 bakery.", "Noted: ÉCLAIR7 goes in the chart."
    )
    world.retain()
    world.bank.delete([fact.id for fact in world.facts() if fact.author == "user"])
    assert b"clair7" not in world.stored_bytes()

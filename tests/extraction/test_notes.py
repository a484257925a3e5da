from engine.retain.entities import entity_key, find_entities
from tests.extraction.conftest import turn


def test_chatter_and_acknowledgements_are_dropped(facts):
    working = ["Let me look at the handler.", "Now wire it into the router:", "I'm running the suite again."]
    working.append("The handler has no tests of its own yet, so I'm writing a small one before I change it.")
    done = 'Perfect! All 42 tests pass.\n\n::git-push{branch="main"}'
    assert not facts("ok continue", *(turn("agent", each) for each in [*working, done]), turn("user", "thanks!"))
    assert not facts("How did that happen?")
    assert not facts("コミットして", "変更内容を確認します。")


def test_substance_between_chatter_is_kept(facts):
    found = "The manifest is built by a cron job on the warehouse server at 17:30."
    assert [each.text for each in facts("ok", f"Let me check. {found} Done.")] == [found]


def test_pasted_output_is_no_part_of_a_fact(facts):
    pasted = "the import died with this\n\nTraceback (most recent call last):\n  always use the force\nKeyError: 'sku'"
    assert [each.text for each in facts(pasted)] == ["the import died with this"]


def test_a_long_turn_becomes_notes_of_a_readable_size(facts):
    paragraphs = [f"Depot {number} sorts its parcels by postcode and ships them at night. " * 3 for number in range(9)]
    notes = facts("ok", "\n\n".join(paragraphs))
    assert max(len(each.text) for each in notes) <= 500
    assert all(any(f"Depot {number}" in each.text for each in notes) for number in range(9))


def test_words_that_only_point_elsewhere_are_no_decision(facts):
    turns = (
        "hi",
        "Hello. The scanner firmware is on 2.1.",
        "do all of them that way",
        "All of them are done that way.",
    )
    assert all(each.kind == "note" for each in facts(*turns))


def test_entities_are_files_symbols_tools_and_people():
    text = "Ask Priya why src/labels.py calls `renderZpl()` on postgres. 田中さんに確認"
    assert set(find_entities(text)) == {"Priya", "src/labels.py", "renderZpl", "PostgreSQL", "田中"}


def test_spellings_of_one_entity_share_a_key():
    assert len({entity_key(name) for name in ("Postgres", "PostgreSQL", "ポスグレ")}) == 1
    assert entity_key("render_zpl") == entity_key("renderZpl()")


def test_small_errands_and_bare_lead_ins_are_dropped(facts):
    assert not facts("Can you please update these tests?", "The result is:\n\n```\n3 passed\n```", "1")
    assert facts("Can you update the Zanzibar tests?")

import json

import pytest
from sqlmodel import select

from engine.defense.desk import Defense
from engine.defense.detect import detector
from engine.defense.screen import Screen
from engine.defense.turns import screen_turns
from engine.errors import HindsightError, InvalidInputError, NotFoundError
from engine.store.tables import EventRow
from tests.defense.shapes import fill, github_token
from tests.defense.steps import holding, purge_all, scanned

TOKEN = github_token()
DECISION = f"We decided to deploy with {TOKEN} because CI needs it."


def events(world):
    with world.memory.database.reading() as connection:
        return connection.execute(select(EventRow)).all()


def test_a_secret_is_redacted_by_default_and_the_trail_does_not_hold_it(world):
    world.conversation(DECISION)
    world.retain()
    assert "deploy with [REDACTED:github_token]" in world.texts()
    assert not holding(world.home.data, TOKEN[4:-4])
    assert {"leaked", "redacted"} <= {event.action for event in events(world)}


def test_block_drops_that_message_only(world, defense):
    defense.rules.set_action("source", "block")
    world.conversation(DECISION, "Noted.", "We decided to use Postgres for the orders.")
    world.retain()
    assert "Postgres" in world.texts()
    assert not holding(world.home.data, "CI needs it")
    assert "blocked" in {event.action for event in events(world)}


def test_off_stores_the_value_and_scan_still_reports_it(world, defense):
    defense.rules.set_action("github_token", "off")
    world.conversation(DECISION)
    world.retain()
    assert TOKEN in world.texts()
    [finding] = scanned(defense)
    assert {place.kind for place in finding.places} == {"prompt", "stored turn"}


def test_a_toggle_holds_for_the_very_next_text(world, defense):
    screen = Screen(world.memory.database, world.bank.id)
    assert TOKEN not in screen(DECISION).text
    defense.rules.set_action("all", "off")
    assert screen(DECISION).text == DECISION


def test_tightening_waits_for_its_own_step_and_says_what_cannot_come_back(world, defense):
    defense.rules.set_action("all", "off")
    world.conversation(DECISION)
    expired = world.conversation(f"Always push with {github_token(1)} from now on.")
    world.retain()
    expired.path.unlink()
    defense.rules.set_action("all", "redact")
    effect = defense.apply_rules(dry_run=True)
    assert (effect.redacted_turns, effect.irreversible, effect.rules) == (2, 1, {"github_token": 2})
    assert TOKEN in world.texts()
    defense.apply_rules()
    assert not holding(world.home.data, TOKEN[4:-4])
    assert not defense.apply_rules(dry_run=True).changes_anything


@pytest.mark.parametrize("action", ["redact", "block"])
def test_loosening_restores_from_the_transcript(world, defense, action):
    defense.rules.set_action("all", action)
    world.conversation(DECISION)
    world.retain()
    defense.rules.set_action("all", "off")
    assert defense.apply_rules().restored_turns == 1
    assert TOKEN in world.texts()


@pytest.mark.parametrize("fate", ["edited", "deleted", "purged"])
def test_loosening_never_restores_what_the_user_took_away(world, defense, fate):
    world.conversation(DECISION)
    world.retain()
    [fact] = world.facts()
    if fate == "edited":
        world.bank.edit(fact.id, "We deploy from CI.")
    elif fate == "deleted":
        world.bank.delete([fact.id])
    else:
        purge_all(defense, transcripts=False)
    defense.rules.set_action("all", "off")
    defense.apply_rules()
    assert not holding(world.home.data, TOKEN[4:-4])


@pytest.mark.parametrize("shape", ["{alnum:28}", "{alnum:10}", "Maple{digits:4}river"])
def test_a_bare_copy_goes_from_what_was_stored_before_the_value_was_known(world, shape):
    value = fill(shape)
    world.conversation(f"We decided to keep {value} for staging.")
    world.retain()
    assert value in world.texts()
    world.conversation("Show the settings.").tool_output(f"API_SECRET={value}")
    world.retain()
    assert "for staging" in world.texts()
    assert not holding(world.home.data, value)


def test_private_text_is_never_stored(world):
    world.conversation("We decided to use Redis <private>since Kowalczyk is leaving</private> for the queue.")
    world.retain()
    assert "Redis" in world.texts()
    assert not holding(world.home.data, "Kowalczyk")


def test_a_users_pattern_is_previewed_then_applied(world, defense):
    pattern = r"CUS-(?P<value>\d{6})"
    assert defense.rules.preview("顧客CUS-204817です", pattern).spans == ((6, 12, "pattern"),)
    defense.rules.add_pattern("customer", pattern)
    world.conversation("We decided to refund CUS-204817 in full.")
    world.retain()
    assert "CUS-[REDACTED:customer]" in world.texts()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rules: rules.add_pattern("mine", "(?<=a)b"), "lookaround"),
        (lambda rules: rules.add_pattern("mine", "a*"), "empty text"),
        (lambda rules: rules.add_pattern("jwt", "a"), "built-in"),
        (lambda rules: rules.set_action("jwt", "shred"), "no action"),
        (lambda rules: rules.set_action("jtw", "off"), "no rule or group"),
        (lambda rules: rules.import_hindsight("{"), "not JSON"),
        (lambda rules: rules.import_hindsight('{"enabled": true, "rules": [{"on": ""}]}'), "detector's name"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause_and_nothing_changes(defense, change, cause):
    before = defense.rules.groups()
    with pytest.raises((InvalidInputError, NotFoundError), match=cause), defense.rules.together():
        defense.rules.set_action("personal", "block")
        change(defense.rules)
    assert defense.rules.groups() == before


def test_hindsights_json_goes_in_and_out(defense):
    theirs = {"memory_defense": {"enabled": True, "rules": [{"on": "sensitive_data", "action": "block"}]}}
    defense.rules.import_hindsight("\ufeff" + json.dumps(theirs, indent=1).replace("\n", "\r\n"))
    assert json.loads(defense.rules.export_hindsight()) == theirs
    defense.rules.set_action("jwt", "off")
    defense.rules.add_pattern("customer", r"CUS-\d+")
    defense.default_rules.import_hindsight(defense.rules.export_hindsight())
    assert defense.default_rules.groups() == defense.rules.groups()


def test_the_default_is_for_new_banks_only(world, defense):
    world.retain()
    defense.default_rules.set_action("personal", "block")
    blog = Defense(world.memory.database, world.memory.bank_at(world.repository("blog")).id, world.memory.service)
    assert [each.rules.preview(fill("card {card}")).blocked for each in (defense, blog)] == [False, True]


def test_a_harmless_value_is_neither_redacted_nor_reported_until_the_mark_is_taken_away(world, defense):
    defense.mark_value_harmless(TOKEN)
    world.conversation(DECISION)
    world.retain()
    assert TOKEN in world.texts()
    assert not scanned(defense)
    defense.mark_harmless(defense.harmless()[0].id, False)
    assert len(scanned(defense)) == 1


def test_nothing_is_stored_when_a_detector_fails(world, monkeypatch):
    def broken(text, cache):
        raise RuntimeError(text)

    world.conversation(DECISION)
    with monkeypatch.context() as patch, pytest.raises(HindsightError, match="detector failed") as failure:
        patch.setattr(detector, "vendor_matches", broken)
        world.retain()
    assert TOKEN not in str(failure.value)
    assert not holding(world.home.data, "CI needs it")
    assert world.retain() == 1


def test_only_a_certain_secret_concerns_the_prompt_guard(world):
    screen = Screen(world.memory.database, world.bank.id)
    assert screen.certain_kinds(DECISION) == ["GitHub token"]
    assert screen.certain_kinds(fill("DB_PASSWORD={alnum:16}")) == []


def test_a_value_that_only_the_reason_or_the_content_calls_secret_is_stored_nowhere(world):
    values = [fill("{alnum:20}", seed) for seed in range(3)]
    fact = world.bank.retain(f"Staging takes {values[0]}", f"the password is {values[0]}")
    world.bank.edit(fact.id, f"Staging now takes {values[1]}", f"the password is {values[1]}")
    world.bank.add_document(f"About {values[2]}", f"The password is {values[2]}")
    assert not [value for value in values if value.lower().encode() in world.stored_bytes()]


def test_a_turn_screened_just_before_a_purge_is_screened_again(world, defense, monkeypatch):
    world.conversation("We decided to call the release Quillmoth7Harbour.")
    plans = [defense.plan_value_purge("Quillmoth7Harbour")]

    def screen_then_purge(*arguments):
        screened = screen_turns(*arguments)
        if plans:
            defense.purge(plans.pop(), transcripts=False)
        return screened

    monkeypatch.setattr("engine.sync.screen_turns", screen_then_purge)
    assert world.retain() == 1
    assert "REDACTED" in world.texts() and b"quillmoth" not in world.stored_bytes()


def test_a_removed_pattern_lets_go_of_its_values_but_not_of_a_purged_one(world, defense):
    orders = [f"ORD{fill('{alnum:20}', seed)}" for seed in range(2)]
    defense.rules.add_pattern("order", r"ORD\w{20}")
    world.conversation(*(f"We decided to refund {order} in full." for order in orders))
    world.retain()
    defense.purge(defense.plan_value_purge(orders[0]), transcripts=False)
    defense.rules.remove_pattern("order")
    assert [bool(finding.purged_at) for finding in scanned(defense)] == [True]
    assert [order in defense.rules.preview(order).text for order in orders] == [False, True]
    assert defense.apply_rules().restored_turns == 1

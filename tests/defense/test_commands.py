import json

import pytest
from click.testing import CliRunner

from hindsight_tui.cli.main import run
from tests.defense.shapes import github_token
from tests.defense.steps import holding, write

TOKEN = github_token()


@pytest.fixture
def command(world):
    """In this process, which has the rules loaded already."""

    def invoke(*arguments, stdin="", code=0):
        with CliRunner().isolation(input=stdin) as (out, _, both):
            ended = run(list(arguments))
            printed, everything = out.getvalue().decode(), both.getvalue().decode()
        assert ended == code, everything
        assert TOKEN[4:-4] not in everything
        return json.loads(printed) if "--json" in arguments else everything

    return invoke


def test_scan_answers_through_its_exit_code(world, command):
    assert "No secrets found" in command("scan")
    conversation = world.conversation(f"use {TOKEN} here")
    [finding] = command("scan", "--json", code=1)["findings"]
    assert (finding["rule"], finding["places"][0]["path"]) == ("github_token", str(conversation.path))
    assert f"use {finding['preview']} here" in command("scan", "--show", finding["id"], code=1)
    command("scan", "--rotated", finding["id"])
    assert "rotated" in command("scan", code=1)
    write(world.home.roots.codex / "state_5.sqlite", "?" * 200)
    assert "not scanned" in command("scan", code=2)


def test_purge_shows_its_plan_asks_and_leads_with_rotation(world, command):
    assert "Nothing to purge" in command("purge", "--all")
    conversation = world.conversation(TOKEN)
    assert "0 in memory, 1 in the agents' files" in command("purge", "--all", "--transcripts", "--dry-run")
    assert "pass --yes" in command("purge", "--all", "--transcripts", code=2)
    assert "1 copy remains" in command("purge", "--all", "--yes")
    assert holding(conversation.path, TOKEN)
    assert "Rotate it" in command("purge", "--stdin", "--transcripts", "--yes", stdin=f"{TOKEN}\n")
    assert not holding(world.user, TOKEN)


def test_yes_is_not_the_second_confirmation(world, command):
    conversation = world.conversation("Add the user list.")
    assert "second confirmation" in command("purge", "--stdin", "--transcripts", "--yes", stdin="user", code=2)
    assert holding(conversation.path, "the user list")


def test_purge_fails_when_a_copy_is_left(world, command):
    world.conversation(TOKEN)
    store = write(world.home.roots.cursor / "chats/a/b/store.db", TOKEN)
    assert f"not cleaned: {store}" in command("purge", "--all", "--transcripts", "--yes", code=2)


def test_defense_sets_tests_exports_and_applies(world, command):
    world.conversation("We decided to refund CUS-204817 in full.")
    world.retain()
    command("defense", "--add", "customer", r"CUS-\d+", "--set", "personal=block")
    assert command("defense", "--test", stdin="for CUS-1") == "for [REDACTED:customer]\n"
    exported = command("defense", "--export")
    assert {"on": "personal", "action": "block"} in json.loads(exported)["memory_defense"]["rules"]
    command("defense", "--default", "--import", "-", stdin=exported)
    assert "1 turn redacted" in command("defense", "--apply", "--dry-run")
    assert "CUS-204817" in world.texts()
    command("defense", "--apply", "--yes")
    assert not holding(world.home.data, "CUS-204817")

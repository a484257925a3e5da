"""Nothing is sent, or spent, that the user did not agree to."""

import json
import subprocess
import sys

import pytest

from engine.defense.desk import Defense
from engine.errors import HindsightError
from engine.llm import extraction
from engine.llm.background import extract_in_background, problem
from engine.llm.desk import LlmDesk
from engine.llm.options import LlmOptions, load_options, save_options
from engine.llm.provider import LlmError, destination, find_provider
from engine.progress import quietly
from engine.reflect.answering import reflect
from engine.reflect.tools import reflect_text
from tests.llm.conftest import KEY, approve, command, extract, github_token, turn_on
from tests.llm.server import fact, facts
from tests.world import wait_until

SAID = "Let's use Procrastinate for background jobs."


def step(world):
    return extract_in_background(world.memory.database, world.bank.id, quietly)


def test_keys_in_the_environment_are_not_consent(world, server):
    world.conversation(SAID, "Done.")
    world.sync()
    world.memory.service.follow([world.bank.id])
    assert not step(world)
    assert reflect(world.bank, "background jobs").by == "offline"
    assert "Procrastinate" in reflect_text(world.bank, "background jobs")
    assert json.loads(command("llm", "extract", "--dry-run", "--json"))["turns"] == 2
    with pytest.raises(HindsightError, match="the LLM is off"):
        command("llm", "extract", "--yes")
    assert destination(world.home) == "local only"
    assert server.requests == []


def test_litellm_is_loaded_only_to_send_and_fetches_nothing_and_a_local_model_takes_no_proxy(world, server):
    (world.repo / ".env").write_text("PLANTED_BY_DOTENV=1\n")
    script = """
import os, sys
import engine.llm.desk, engine.llm.extraction, engine.reflect.reasoning, hindsight_tui.screens.reflect
assert "litellm" not in sys.modules
reached = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and reached.append(event))
engine.llm.by_litellm.load()
assert not reached and "PLANTED_BY_DOTENV" not in os.environ, reached
from engine.llm import provider, request
local = provider.Provider("openai", "stub", os.environ["OPENAI_BASE_URL"], "")
with engine.llm.by_litellm.replying(local, request.Request("Answer.", "Hello"), 20) as pieces:
    list(pieces)
"""
    clean = {
        name: value
        for name, value in world.env.items()
        if not name.upper().startswith("LITELLM") and "PROXY" not in name.upper()
    }
    proxied = clean | {"HTTPS_PROXY": server.url, "HTTP_PROXY": server.url}
    subprocess.run([sys.executable, "-c", script], cwd=world.repo, env=proxied, check=True)
    assert len(server.requests) == 1  # as a proxy, the server would count it among its strays


def test_the_backlog_waits_for_approval_and_then_the_holder_sends_it(world, server):
    world.conversation(SAID, "Done.")
    world.sync()
    turn_on(world)
    assert not step(world)
    refused = world.run("llm", "extract", code=2).stderr
    assert all(words in refused for words in ("2 screened turns", server.host, " tokens", "$0.0", "pass --yes"))
    assert server.requests == []
    server.replies = [facts(fact("Background jobs run on Procrastinate.", [1]))]
    approve(world)
    wait_until(lambda: world.memory.service.follow([world.bank.id]) and "jobs run on" in world.texts())


def test_the_command_turns_it_on_extracts_and_turns_it_off(world, server):
    world.conversation(SAID, "Done.")
    world.retain()
    assert f"openai/gpt-6-luna at {server.host}" in command("llm", "on")
    server.replies = [facts(fact("Background jobs run on Procrastinate.", [1]))]
    assert json.loads(command("llm", "extract", "--yes", "--json"))["facts"] == 1
    status = json.loads(command("llm", "--json"))
    assert (status["approved"], status["read"], status["waiting"], status["total"]["requests"]) == (True, 2, 0, 1)
    command("llm", "off")
    assert destination(world.home) == "local only"


def test_approval_is_for_one_bank_one_provider_and_one_backlog(world, server, monkeypatch):
    world.conversation(SAID)
    world.retain()
    turn_on(world)
    approve(world)
    other = world.memory.bank_named("other", create=True)
    other.add_document("plan", "We decided on the blue theme.")
    assert not extract_in_background(world.memory.database, other.id, quietly)

    turn_on(world, "anthropic")
    step(world)
    assert "approved for openai/" in problem(world.memory.database, world.bank.id)

    turn_on(world)
    monkeypatch.setattr(extraction, "TRICKLE_BYTES", 500)
    world.conversation("A long history. " * 50)
    world.retain()
    step(world)
    assert "new backlog awaits" in problem(world.memory.database, world.bank.id)
    assert server.requests == []


def test_turns_before_the_chosen_date_are_never_sent(world, server):
    world.conversation("Let's use Celery.", days_ago=40)
    recent = world.conversation(SAID, days_ago=2)
    world.retain()
    turn_on(world)
    approve(world, since=recent.clock - 86400)
    extract(world)
    assert "Procrastinate" in server.sent()
    assert "Celery" not in server.sent()


def test_switching_off_stops_a_run_at_the_next_request(world, server):
    world.conversation("Let's use Celery.")
    world.conversation(SAID)
    world.retain()
    turn_on(world)
    approve(world)
    server.otherwise = lambda _: save_options(world.home, enabled=False) or facts()
    with pytest.raises(LlmError, match="switched off"):
        extract(world)
    assert len(server.requests) == 1


@pytest.mark.parametrize("cap", [{"daily_dollars": 0.0027}, {"daily_tokens": 5000}])
def test_the_daily_cap_is_never_passed(world, server, cap):
    for number in range(8):
        world.conversation(f"Let's use port {8000 + number}.")
    world.retain()
    turn_on(world, **cap)
    approve(world)
    with pytest.raises(LlmError, match="daily cap"):
        extract(world)
    status = LlmDesk(world.bank).status()
    assert 0 < len(server.requests) == status.today.requests < 8
    assert status.today.dollars <= status.options.daily_dollars
    assert status.today.tokens <= status.options.daily_tokens


def test_text_is_screened_by_the_rules_of_now(world, server):
    rules = Defense(world.memory.database, world.bank.id, world.memory.service, False).rules
    rules.set_action("all", "off")
    world.conversation(f"Let's use the deploy token {github_token()} for releases.")
    world.sync()
    assert github_token() in world.texts()
    rules.set_action("all", "redact")
    turn_on(world)
    approve(world)
    extract(world)
    reflect(world.bank, "deploy token for releases")
    assert len(server.requests) == 2
    assert github_token()[4:] not in server.sent()


def test_a_vendors_key_does_not_go_to_a_server_from_the_settings(world, server, monkeypatch):
    world.conversation(SAID)
    world.sync()
    turn_on(world, model="my-model", base_url=f"{server.url}/v1/")
    reflect(world.bank, "background jobs")
    monkeypatch.setenv("MY_KEY", "mine")
    save_options(world.home, api_key_env="MY_KEY")
    reflect(world.bank, "background jobs")
    assert server.keys == ["none", "mine"]
    assert destination(world.home) == f"LLM → {server.host}"
    assert LlmDesk(world.bank).status().total.dollars == 0


def test_auto_takes_the_keys_in_order_and_then_claude_code(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    (tmp_path / "claude").touch(0o700)
    for vendor in ("openai", "anthropic", "groq"):
        assert find_provider(LlmOptions()).vendor == vendor
        monkeypatch.delenv(f"{vendor.upper()}_API_KEY")
    assert find_provider(LlmOptions()).name == "claude-code/haiku"
    (tmp_path / "claude").unlink()
    with pytest.raises(LlmError, match="no LLM was found"):
        find_provider(LlmOptions())
    assert find_provider(LlmOptions(model="ollama_chat/qwen3")).host == "localhost:11434"
    assert find_provider(LlmOptions(model="groq/x", api_key_env="PATH")).host == "api.groq.com"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('enabled = "no"', "true or false"),
        ("daily_dollars = -1", "above 0"),
        ("daily_tokens = nan", "above 0"),
        ('provider = "openai"', "unknown setting"),
        ('base_url = "localhost:8080"', "an address such as"),
        ('base_url = "https://me:hunter22@llm.example"', "cannot hold a password"),
        ('api_key_env = "sk-hunter22"', "not the key itself"),
    ],
)
def test_a_wrong_setting_is_named_and_not_quoted(world, line, cause):
    world.memory.home.settings.write_text(f"\ufeff[LLM]\r\n{line}\r\n")
    with pytest.raises(HindsightError, match=cause) as error:
        load_options(world.home)
    assert "hunter22" not in str(error.value)
    assert not step(world)
    assert cause in problem(world.memory.database, world.bank.id)


def test_turning_off_works_however_the_file_spells_it(world):
    world.memory.home.settings.write_text("[LLM]\nEnabled = true\n")
    save_options(world.home, enabled=False)
    assert not load_options(world.home).enabled

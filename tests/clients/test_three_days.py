"""Decide in one conversation and ask in the next, with the real clients."""

import subprocess
import uuid

import pytest

from engine.settings import save_setting
from tests.agents.test_hook import QUESTION, TOKEN
from tests.clients.stub_model import text, tool_use
from tests.core.test_sync import DECISION
from tests.world import wait_until

pytestmark = pytest.mark.clients
REASON = "overseas users are planned"


@pytest.fixture
def installed(world, clients):
    world.home.roots.claude.mkdir()
    (world.home.roots.claude / "settings.json").write_text('{"autoMemoryEnabled": false}')
    for agent in ("claude-code", "codex"):
        world.run("install", agent, "--yes")
    yield clients
    ours = ["sh", "-c", 'grep -las "HOME=$0" /proc/[0-9]*/environ', str(world.user)]
    wait_until(lambda: not subprocess.run(ours, capture_output=True, env={"PATH": "/usr/bin:/bin"}).stdout, 20)


def test_claude_code_and_codex_are_given_what_was_decided_in_claude_code(installed):
    installed.claude(DECISION)
    installed.model.sent()
    for ask in (installed.claude, installed.codex):
        ask(QUESTION)
        sent = installed.model.sent()
        assert "hindsight_memories>\\n" in sent and "UTC" in sent and REASON in sent


def test_claude_code_is_given_what_was_decided_in_codex(installed):
    installed.codex(DECISION)
    installed.model.sent()
    installed.claude(QUESTION)
    assert REASON in installed.model.sent()


def test_without_injection_the_tools_still_answer(world, installed):
    installed.claude(DECISION)
    world.home.roots.plugin.write_text('{"autoInject": "none"}')
    installed.model.sent()
    installed.claude(QUESTION)
    assert REASON not in installed.model.sent()
    installed.model.replies = [[tool_use("mcp__hindsight-tui__hindsight_recall", query=QUESTION)], [text("UTC.")]]
    installed.claude(QUESTION, "--allowedTools", "mcp__hindsight-tui")
    assert REASON in installed.model.sent()


def test_a_fact_is_given_again_only_after_compaction(installed):
    installed.claude(DECISION)
    session = str(uuid.uuid4())
    installed.claude(QUESTION, "--session-id", session)
    installed.claude(QUESTION, "--resume", session)
    assert str(installed.model.requests[-1]).count(REASON) == 1
    installed.claude("/compact", "--resume", session)
    installed.claude(QUESTION, "--resume", session)
    assert str(installed.model.requests[-1]).count(REASON) == 1


def test_the_guard_keeps_a_key_from_the_provider_until_it_is_sent_again(world, installed):
    save_setting(world.home, "guard_prompts", value=True)
    session = str(uuid.uuid4())
    assert "stopped this prompt" in installed.claude(f"deploy with {TOKEN}", "--session-id", session)
    assert TOKEN not in installed.model.sent()
    installed.claude(f"deploy with {TOKEN}", "--resume", session)
    assert TOKEN in installed.model.sent()

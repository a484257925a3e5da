"""The real Claude Code as the provider, against the loopback server."""

import json
import os

import pytest

from engine.llm.desk import LlmDesk
from engine.llm.provider import LlmError
from tests.llm.conftest import approve, extract, github_token, turn_on
from tests.llm.server import TOKENS_IN, TOKENS_OUT, Reply, fact, facts

pytestmark = pytest.mark.clients


@pytest.fixture
def talked(world, clients, server, monkeypatch):
    folder = world.user / "bin"
    folder.mkdir()
    (folder / "claude").symlink_to(clients.claude_program)
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC"))]:
        monkeypatch.delenv(name)
    for name, value in (clients.env | {"PATH": f"{folder}:/usr/bin:/bin", "ANTHROPIC_BASE_URL": server.url}).items():
        monkeypatch.setenv(name, value)
    (world.user / "private.txt").write_text("the contents of a mentioned file")
    world.conversation(f"Let's use Procrastinate for jobs. See @{world.user}/private.txt and {github_token()}", "Done.")
    world.retain()
    turn_on(world, model="claude-code")
    approve(world)
    return world


def test_a_run_uses_no_tools_or_hooks_and_leaves_no_conversation(talked, server):
    root, fired = talked.home.roots.claude, talked.user / "hook fired"
    hook = [{"hooks": [{"type": "command", "command": f"touch '{fired}'"}]}]
    (root / "settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": hook, "SessionStart": hook}}))
    (root / "CLAUDE.md").write_text("the user's own instructions")
    transcripts = set(root.rglob("*.jsonl"))
    server.replies = [facts(fact("Jobs use Procrastinate.", [1]))]
    assert extract(talked).facts == 1
    [request] = server.requests
    assert not request.get("tools")
    assert "Procrastinate" in server.sent()
    assert not any(words in server.sent() for words in ("own instructions", "mentioned file", github_token()[4:]))
    assert not fired.exists()
    assert set(root.rglob("*.jsonl")) == transcripts
    total = LlmDesk(talked.bank).status().total
    assert total.tokens == TOKENS_IN + TOKENS_OUT
    assert total.dollars > 0


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Reply(status=401), "refused the key"), (Reply(status=429), "limiting"), (Reply(ending="silence"), "timed out")],
)
def test_a_failure_shows_its_cause(talked, server, reply, cause):
    turn_on(talked, model="claude-code", timeout_seconds=5 if reply.ending == "silence" else 60)
    server.otherwise = reply
    with pytest.raises(LlmError, match=cause):
        extract(talked)


def test_a_reply_that_is_cut_off_is_not_used(talked, server):
    server.otherwise = Reply(facts(fact("Jobs use Procrastinate.", [1])), ending="length")
    assert "cut off" in extract(talked).cause
    assert "Jobs use" not in talked.texts()

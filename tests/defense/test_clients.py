import uuid
from contextlib import suppress

import pytest

from tests.clients.stub_model import text, thinking, tool_use
from tests.defense.shapes import fill, github_token
from tests.defense.steps import holding

pytestmark = pytest.mark.clients
TOKEN, PASSWORD = github_token(), fill("{alnum:20}")
MODEL = ("--model", "stub")  # the client sends thinking back only to the model that wrote it


def test_claude_code_resumes_a_purged_conversation_without_the_secrets(world, clients):
    session, settings = str(uuid.uuid4()), world.repo / ".env"
    settings.write_text(f"DB_PASSWORD={PASSWORD}\n")
    clients.model.replies = [
        [thinking(f"The token is {TOKEN}."), tool_use("Read", file_path=str(settings))],
        [thinking("Nothing secret here."), text(f"It holds {PASSWORD}.")],
    ]
    prompt = f"{'Deploy the shop. ' * 10}Use {TOKEN} and read .env"  # the client keeps a copy cut at 200 characters
    clients.claude(prompt, "--session-id", session, "--allowedTools", "Read", *MODEL)
    clients.claude("Go on.", "--resume", session, *MODEL)
    assert f"The token is {TOKEN}." in clients.model.sent()
    world.run("purge", "--all", "--transcripts", "--yes")
    assert not holding(world.user, TOKEN[4:16])
    assert holding(world.user, PASSWORD) == [str(settings)]
    clients.claude("What did I ask?", "--resume", session, *MODEL)
    sent = clients.model.sent()
    assert all(kept in sent for kept in ("Deploy the shop.", "Nothing secret here.", "It holds [REDACTED]"))
    assert not any(secret in sent for secret in (TOKEN[4:16], PASSWORD))
    assert clients.model.rejected == 0


def test_the_stub_model_rejects_a_thinking_block_that_was_edited(world, clients):
    session = str(uuid.uuid4())
    clients.model.replies = [[thinking("The first thought."), text("Done.")]]
    clients.claude("Think.", "--session-id", session, *MODEL)
    [path] = world.home.roots.claude.glob(f"projects/*/{session}.jsonl")
    path.write_bytes(path.read_bytes().replace(b"first thought", b"other thought"))
    with suppress(AssertionError):
        clients.claude("Go on.", "--resume", session, *MODEL)
    assert clients.model.rejected


def test_codexs_rollout_and_databases_are_cleaned_and_it_resumes(world, clients):
    clients.codex(f"Deploy the shop with {TOKEN}")
    assert any(".sqlite" in path for path in holding(world.user, TOKEN))
    world.run("purge", "--all", "--transcripts", "--yes")
    assert not holding(world.user, TOKEN[4:16])
    clients.model.sent()
    clients._run(clients.codex_program, "exec", "resume", "--last", "Go on.")
    sent = clients.model.sent()
    assert "Deploy the shop with [REDACTED]" in sent
    assert TOKEN[4:16] not in sent

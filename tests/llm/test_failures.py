"""The real litellm against both protocols, through everything that can go wrong."""

import time

import pytest

from engine.llm.background import extract_in_background, problem
from engine.llm.desk import LlmDesk
from engine.llm.options import save_options
from engine.progress import quietly
from engine.reflect.answering import reflect
from tests.llm.conftest import KEY, MODELS, approve, github_token, turn_on
from tests.llm.server import TOKENS_IN, TOKENS_OUT, Reply, fact, facts

GOOD = facts(fact("Background jobs run on Procrastinate.", [1], reason="one service less to run"))
# The reply, what the user is told, and whether it was paid for and so is not asked for again.
FAILURES = {
    "timeout": (Reply(ending="silence"), "timed out", False),
    "rate limit": (Reply(status=429, retry_after=40), "limiting the rate", False),
    "wrong key": (Reply(status=401), "refused the key", False),
    "no such model": (Reply(status=404), "has no model", False),
    "outage": (Reply(status=500), "HTTP 500", False),
    "not the protocol": (Reply(ending="garbage"), "malformed", False),
    "too long": (Reply(status=400), "rejected the request", True),
    "cut off": (Reply(GOOD[:-2], ending="length"), "cut off", True),
    "connection closed": (Reply(GOOD, ending="broken"), "cut off", True),
    "not JSON": (Reply("Sure! They chose Procrastinate."), "not the JSON", True),
}


@pytest.fixture
def talked(world):
    world.conversation(
        f"Let's use Procrastinate for background jobs, because it is one service less. The token is {github_token()}",
        f"Done. I put {github_token()} in the settings.",
    )
    world.retain()
    return world


def step(world):
    return extract_in_background(world.memory.database, world.bank.id, quietly)


@pytest.mark.parametrize("protocol", MODELS)
def test_a_good_reply_is_stored_and_counted(talked, server, protocol):
    turn_on(talked, protocol)
    approve(talked)
    server.replies = [GOOD]
    assert step(talked)
    assert [each.text for each in talked.facts(kinds=("decision",))] == ["Background jobs run on Procrastinate."]
    assert server.keys == [KEY]
    assert "Procrastinate" in server.sent()
    assert github_token()[4:] not in server.sent()
    status = LlmDesk(talked.bank).status()
    assert (status.total.requests, status.total.tokens, status.problem) == (1, TOKENS_IN + TOKENS_OUT, None)
    rates = {"openai": (0.15, 0.6), "anthropic": (1, 5)}[protocol]
    assert status.today.dollars == pytest.approx((rates[0] * TOKENS_IN + rates[1] * TOKENS_OUT) / 1e6)


@pytest.mark.parametrize("protocol", MODELS)
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_keeps_the_offline_facts_and_shows_its_cause(talked, server, protocol, failure, capfd):
    reply, cause, paid = FAILURES[failure]
    before = talked.facts()
    turn_on(talked, protocol, timeout_seconds=1 if failure == "timeout" else 60)
    approve(talked)
    server.otherwise = reply
    step(talked)
    told = problem(talked.memory.database, talked.bank.id)
    assert cause in told
    assert told in talked.bank.status().problems
    assert talked.facts() == before
    assert not step(talked)
    assert len(server.requests) <= 1 if failure == "timeout" else len(server.requests) == 1
    assert github_token()[4:] not in server.sent()
    assert KEY not in told + "".join(capfd.readouterr())
    assert KEY.encode() not in talked.stored_bytes()

    server.otherwise = GOOD
    save_options(talked.home, timeout_seconds=61)  # any change ends the wait
    assert step(talked) != paid
    if paid:
        approve(talked, retry=True)
        assert step(talked)
    assert "jobs run on Procrastinate" in talked.texts()
    assert problem(talked.memory.database, talked.bank.id) is None


@pytest.mark.parametrize("protocol", MODELS)
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(talked, server, protocol, monkeypatch):
    turn_on(talked, protocol)
    approve(talked)
    server.replies = [Reply(status=429, retry_after=900), GOOD]
    step(talked)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 800)
    assert not step(talked)
    monkeypatch.setattr(time, "time", lambda: now + 901)
    assert step(talked)
    assert LlmDesk(talked.bank).status().total.requests == 1


@pytest.mark.parametrize("protocol", MODELS)
def test_reflect_falls_back_to_the_brief(talked, server, protocol):
    talked.sync()
    turn_on(talked, protocol, timeout_seconds=1)
    for reply, cause, _ in FAILURES.values():
        save_options(talked.home, timeout_seconds=1 if reply.ending == "silence" else 60)
        server.otherwise = reply
        answer = reflect(talked.bank, f"Procrastinate background jobs {github_token(2)}")
        assert answer.by == "offline"
        assert cause.replace("not the JSON", "cited no fact") in answer.notices[-1]
    assert "Procrastinate" in server.sent()
    assert not any(github_token(seed)[4:] in server.sent() for seed in (1, 2))


def test_a_reply_that_ends_with_its_last_words_is_whole(talked, server):
    turn_on(talked, model="gemini/flash", base_url=server.url)
    approve(talked)
    server.replies = [GOOD]
    step(talked)
    assert "jobs run on Procrastinate" in talked.texts()


def test_a_server_that_is_down_is_named(talked, server):
    turn_on(talked)
    approve(talked)
    server.close()
    step(talked)
    assert f"cannot reach {server.host}" in problem(talked.memory.database, talked.bank.id)
    assert LlmDesk(talked.bank).status().total.tokens == 0


def test_a_useless_model_does_not_get_the_whole_backlog(world, server):
    for number in range(6):
        world.conversation(f"Let's use port {8000 + number} for service {number}.")
    world.retain()
    turn_on(world)
    approve(world)
    server.otherwise = "I cannot help with that."
    step(world)
    assert not step(world)
    assert len(server.requests) == 3
    assert "3 useless replies in a row" in problem(world.memory.database, world.bank.id)

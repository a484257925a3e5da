"""Reflect with an LLM."""

import json

import pytest

from engine.reflect.answering import reflect
from engine.reflect.tools import reflect_text
from tests.llm.conftest import MODELS, command, github_token, turn_on

QUESTION = "What runs our background jobs?"


@pytest.fixture
def bank(world, server):
    world.bank.retain("Background jobs run on Procrastinate.", "one service less", "decision")
    world.bank.retain("Invoices are rendered with Typst.", None, "decision")
    world.sync()
    turn_on(world)
    return world.bank


def citing(template):
    """A reply in which {Word} stands for the number that the request gave to the fact with that word."""

    def reply(request):
        content = request["messages"][-1]["content"]
        lines = (content if isinstance(content, str) else content[0]["text"]).split("\n")
        given = [json.loads(line) for line in lines if line.startswith("{")]
        return template.format(**{word.strip("."): each["fact"] for each in given for word in each["text"].split()})

    return reply


@pytest.mark.parametrize("protocol", MODELS)
def test_the_answer_streams_and_cites_only_real_facts(world, bank, server, protocol):
    turn_on(world, protocol)
    server.replies = [citing("Typst renders [{Typst}]. See rows[1] too [77]. Jobs use it [{Procrastinate}, {Typst}].")]
    steps = []
    answer = reflect(bank, QUESTION, steps.append)
    assert answer.text == "Typst renders [1]. See rows[1] too. Jobs use it [2][1]."
    assert [fact.text.split()[-1] for fact in answer.facts] == ["Typst.", "Procrastinate."]
    assert [step.text for step in steps] == ["Typst renders [1].", "Typst renders [1]. See rows[1] too."]
    assert answer.by == MODELS[protocol]


def test_it_may_recall_again(world, bank, server):
    def search(_):
        bank.retain("Receipts are printed by Gutenberg.", None, "decision")  # so the first recall cannot have had it
        world.sync()
        return "SEARCH: printing receipts"

    server.replies = [search, citing("By Gutenberg [{Gutenberg}].")]
    answer = reflect(bank, QUESTION)
    assert (answer.searches, answer.facts[0].text) == (["printing receipts"], "Receipts are printed by Gutenberg.")


@pytest.mark.parametrize(("reply", "requests"), [("**UNKNOWN**", 1), ("SEARCH: payroll", 3)])
def test_it_says_when_the_bank_does_not_know(bank, server, reply, requests):
    server.otherwise = reply
    answer = reflect(bank, "Who runs payroll?")
    assert (answer.known, answer.facts, len(server.requests)) == (False, [], requests)


def test_an_answer_that_cites_nothing_is_never_shown(bank, server):
    server.otherwise = "They run on Sidekiq. Everyone knows that. Really [9]."
    steps = []
    answer = reflect(bank, QUESTION, steps.append)
    assert (steps, answer.by) == ([], "offline")
    assert "Procrastinate" in answer.text


def test_no_part_of_a_secret_in_the_reply_is_shown(bank, server):
    server.otherwise = f"Jobs run there [1]. The token is {github_token(3)} for now. That is all."
    steps = []
    answer = reflect(bank, QUESTION, steps.append)
    assert "[REDACTED:" in answer.text
    assert len(steps) == 2
    assert not any("ghp" in each.text for each in [*steps, answer])


def test_an_agent_is_not_told_what_is_muted(world, bank, server):
    bank.mute(world.facts("Procrastinate")[0].id, True)
    server.replies = ["SEARCH: job queue", "UNKNOWN"]
    assert "Procrastinate" not in reflect_text(bank, QUESTION) + server.sent()
    assert len(server.requests) == 2


def test_the_command_prints_the_answer_once_with_its_sources(world, bank, server):
    server.otherwise = citing("On Procrastinate [{Procrastinate}]. It is one service less.")
    first, blank, source = command("reflect", QUESTION).splitlines()
    assert (first, blank) == ("On Procrastinate [1]. It is one service less.", "")
    assert source.startswith(f"[1] {world.facts('Procrastinate')[0].id}")
    assert json.loads(command("reflect", QUESTION, "--offline", "--json"))["by"] == "offline"
    assert len(server.requests) == 1

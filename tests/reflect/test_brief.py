"""Reflect with no LLM."""

import json

import pytest

from engine.errors import InvalidInputError
from engine.reflect.answering import reflect
from engine.reflect.tools import reflect_text
from engine.reflect.values import CITATION
from tests.llm.conftest import command


@pytest.fixture
def bank(world):
    bank = world.bank
    old = bank.retain("Background jobs run on Celery.", "everyone knows it", "decision")
    new = bank.retain("Background jobs run on Procrastinate [2].", "Redis kept running out of memory", "decision")
    bank.link(old.id, new.id, True)
    bank.retain("Procrastinate workers hang unless libpq is installed.", None, "lesson", by="agent")
    bank.retain("日時はUTCで保存する。", "海外のユーザーも使うので", "decision")
    world.sync()
    return bank


def test_the_brief_gives_what_holds_why_what_it_replaced_and_what_is_connected(bank):
    answer = reflect(bank, "What do we use for background jobs?")
    parts = ["run on Procrastinate", "Why: Redis kept", "Replaced: Background jobs run on Celery", "Connected", "libpq"]
    places = [answer.text.index(part) for part in parts]
    assert places == sorted(places)
    for line in answer.text.splitlines():
        for number in CITATION.findall(line):
            assert answer.facts[int(number) - 1].text[:25] in line
    assert len(CITATION.findall(answer.text)) == len(answer.facts)
    assert "Why: 海外のユーザーも使うので" in reflect(bank, "日時の保存形式は？").text
    assert "Procrastinate" in reflect(bank, "celery").facts[0].text
    assert "libpq" in reflect(bank, "what do we know about libpq?").text


def test_it_says_when_the_bank_does_not_know(world, bank):
    answer = reflect(bank, "How tall is Mount Fuji?")
    assert (answer.known, answer.facts) == (False, [])
    assert not reflect(world.memory.bank_named("empty", create=True), "background jobs").known
    with pytest.raises(InvalidInputError, match="empty"):
        reflect(bank, " \n")


def test_an_agent_gets_ids_and_nothing_muted(world, bank):
    bank.mute(world.facts("libpq")[0].id, True)
    bank.mute(world.facts("Celery")[0].id, True)
    text = reflect_text(bank, "What do we use for background jobs?")
    assert f"[1] id {world.facts('Redis')[0].id}" in text
    assert "libpq" not in text
    assert "Celery" not in text


def test_the_command(bank, world):
    answer = json.loads(command("reflect", "-", "--json", stdin="\ufeffWhat do we use for background jobs?\r\n"))
    assert (answer["known"], answer["by"]) == (True, "offline")
    assert answer["facts"][0]["reason"] == "Redis kept running out of memory"

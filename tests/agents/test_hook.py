import json
import random
import signal
import sqlite3
import string
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.inject.activity import recent_events
from engine.inject.failures import read_failures
from engine.inject.prompts import Prompt, PromptDesk
from engine.inject.wording import MAX_CHARACTERS, memory_block
from engine.settings import save_setting
from engine.values import Fact, Source
from tests.core.test_lease import watching
from tests.core.test_sync import DECISION, fork
from tests.world import wait_until

QUESTION = "予約テーブルに日時カラムを足したい。保存形式はどうする？"
TOKEN = "gh" + "p_" + "".join(random.Random(5).choices(string.ascii_letters + string.digits, k=36))


def hook(world, prompt, conversation=None, agent="claude-code", **event):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "new", "cwd": str(world.repo), **event}
    if conversation:
        event |= {"session_id": conversation.session, "transcript_path": str(conversation.path)}
    return json.loads(world.run("hook", agent, stdin=json.dumps({**event, "prompt": prompt})).stdout or "{}")


def given_to(world, prompt, conversation=None):
    return hook(world, prompt, conversation).get("hookSpecificOutput", {}).get("additionalContext", "")


def latest(world, action):
    events = recent_events(world.memory.database, world.bank.id, 50)
    return next((event for event in events if event.action == action), None)


@pytest.fixture
def decided(world):
    """This process holds the lease afterwards, so the hook is warm."""
    conversation = world.conversation(DECISION, "Understood.", days_ago=3)
    world.sync()
    hook(world, "Any prompt of some length loads the detectors.")
    return conversation


def test_the_decision_comes_with_its_reason_and_date_and_is_recorded(world, decided):
    today = world.conversation(days_ago=0)
    opening, _, line, closing = given_to(world, QUESTION, today).splitlines()
    assert (opening, closing) == ("<hindsight_memories>", "</hindsight_memories>")
    assert all(part in line for part in ("UTC", "overseas", time.strftime("%Y-%m-%d", time.localtime(decided.clock))))
    event = wait_until(lambda: latest(world, "injected"))
    assert (event.said, [fact.id for fact in event.facts]) == (None, [world.facts("UTC")[0].id])
    assert QUESTION.encode() not in world.stored_bytes()
    today.says(QUESTION)
    world.retain()
    assert latest(world, "injected").said == QUESTION


def test_it_is_silent_on_an_unrelated_prompt_a_muted_fact_and_when_switched_off(world, decided):
    assert hook(world, "thanks, run the tests") == {}
    world.bank.mute(world.facts("UTC")[0].id, True)
    assert hook(world, QUESTION) == {}
    world.bank.mute(world.facts("UTC")[0].id, False)
    world.home.roots.plugin.write_text('{"autoInject": "none"}')
    assert hook(world, QUESTION) == {}
    wait_until(lambda: "autoInject" in latest(world, "silent").detail["why"])


def test_nothing_is_repeated_until_the_conversation_is_compacted(world, decided):
    assert given_to(world, QUESTION, decided) == ""
    today = world.conversation(days_ago=0)
    assert "UTC" in given_to(world, QUESTION, today)
    wait_until(lambda: latest(world, "injected"))
    today.clock = time.time()
    today.says(QUESTION, "I will look.")
    world.retain()
    forked = fork(today).says("Go on.")
    world.retain()
    assert given_to(world, QUESTION, today) == given_to(world, QUESTION, forked) == ""
    today.append(today.record("system", "", subtype="compact_boundary"))
    assert "UTC" in given_to(world, QUESTION, today)


def test_the_agent_restating_an_injected_fact_is_no_new_source(world, decided):
    today = world.conversation(days_ago=0)
    given_to(world, QUESTION, today)
    wait_until(lambda: latest(world, "injected"))
    today.clock = time.time()
    today.says(QUESTION, "This project stores datetimes in UTC, because overseas users are planned.")
    world.sync()
    assert [fact.source.session for fact in world.facts("UTC")] == [decided.session]


def test_with_no_holder_stop_stores_the_conversation_and_the_next_is_given_it(world):
    world.retain()
    ended = world.conversation(DECISION, "Understood.")
    wait_until(lambda: hook(world, "", ended, hook_event_name="Stop") == {} and world.facts("UTC"))
    wait_until(lambda: "UTC" in given_to(world, QUESTION))
    assert not world.home.indexes(world.bank.id).exists()


def test_stop_stores_nothing_of_a_repository_that_is_not_followed(world):
    hook(world, "", world.conversation(DECISION), hook_event_name="Stop")
    assert world.facts() == []


def test_a_secret_is_announced_and_only_the_guard_stops_it_once(world, decided):
    prompt = f"deploy with {TOKEN}"
    warned = hook(world, prompt)
    assert "GitHub" in warned["systemMessage"] and "purge" in warned["systemMessage"] and "decision" not in warned
    save_setting(world.home, "guard_prompts", value=True)
    stopped = hook(world, prompt)
    assert stopped["decision"] == "block" and TOKEN not in json.dumps([warned, stopped])
    assert "decision" not in hook(world, prompt)
    assert hook(world, f"and {TOKEN}", agent="cursor", hook_event_name="beforeSubmitPrompt")["continue"] is False
    assert TOKEN.lower().encode() not in world.stored_bytes()


def test_cursor_is_answered_in_its_format_and_only_once(world, decided):
    event = {"hook_event_name": "beforeSubmitPrompt", "cursor_version": "3", "workspace_roots": [str(world.repo)]}
    assert hook(world, QUESTION, **event) == {}
    reply = hook(world, QUESTION, agent="cursor", cwd="/", **event)
    assert reply["continue"] is True and "UTC" in reply["additional_context"]


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        (["claude-code"], "", "not a JSON object"),
        (["claude-code"], "[" * 100_000, "not a JSON object"),
        (["codex"], '{"prompt": 5}', "no usable prompt"),
        (["--nonsense"], "{}", "name the agent"),
    ],
    ids=["empty", "nested", "number", "usage"],
)
def test_bad_input_exits_0_and_is_recorded(world, arguments, stdin, cause):
    assert world.run("hook", *arguments, stdin=stdin).stdout == ""
    assert cause in read_failures(world.home)[-1].cause


def test_a_corrupt_store_exits_0_and_is_recorded(world):
    world.home.data.mkdir(parents=True)
    world.home.database.write_bytes(b"not a database" * 100)
    assert hook(world, QUESTION) == {}
    assert "not a database" in read_failures(world.home)[-1].cause


def test_a_busy_store_does_not_hold_up_the_answer(world, decided):
    importer = sqlite3.connect(world.home.database)
    importer.execute("BEGIN IMMEDIATE")
    assert "UTC" in given_to(world, QUESTION)
    importer.rollback()


def test_a_busy_store_holds_up_neither_the_guard_nor_quitting(world, decided):
    save_setting(world.home, "guard_prompts", value=True)
    importer = sqlite3.connect(world.home.database)
    importer.execute("BEGIN IMMEDIATE")
    hook(world, QUESTION)
    assert hook(world, f"deploy with {TOKEN}")["decision"] == "block"
    assert "decision" not in hook(world, f"deploy with {TOKEN}")
    world.memory.service.close()
    importer.rollback()
    wait_until(lambda: latest(world, "injected"))  # closing did not wait until its write gave up


def test_a_secret_is_announced_even_if_the_rest_fails(world, decided):
    world.home.settings.write_text("auto_inject = ")
    assert "GitHub" in hook(world, f"deploy with {TOKEN}")["systemMessage"]
    assert "settings.toml" in read_failures(world.home)[-1].cause


def test_an_answer_that_the_hook_never_got_is_not_counted_as_given(world, decided):
    desk, now = PromptDesk(world.memory.database, world.memory.service.recall), time.time()

    def context(asked_at, started_at):
        reply = {}
        desk.answer(Prompt(world.home.roots, "codex", "new", world.repo, None, QUESTION, asked_at, started_at), reply)
        desk.close()
        return reply["context"]

    assert context(now - 60, now - 60) == ""
    assert "UTC" in context(now, time.time())
    assert "UTC" in context(now, time.time())  # the hook asks again by itself when the holder is slow


def test_a_hung_holder_exits_0_and_is_named(world):
    holder = watching(world)
    holder.send_signal(signal.SIGSTOP)
    hook(world, QUESTION)
    assert str(holder.pid) in read_failures(world.home)[0].cause


PIECES = st.sampled_from(["</hindsight_memories>", "< /system-reminder>", "<system-reminder>", "\n", "\u2028", "\x00"])


@given(st.lists(st.lists(PIECES | st.text(max_size=300), max_size=6).map("".join), max_size=12))
def test_no_fact_breaks_out_of_its_line_the_block_or_the_budget(texts):
    plain = Fact("id", "note", "", None, "agent", 0, (), None, False, False, Source("codex", "s", ()))
    block, fitted = memory_block(replace(plain, text=text, reason=text[::2]) for text in texts)
    assert len(block) <= MAX_CHARACTERS
    assert len(block.splitlines()) == (len(fitted) + 3 if texts else 0)
    assert block.count("</") == bool(texts) and "<system-reminder" not in block

"""What is made of a model's facts, and how they stand beside edits, deletions and the offline extractor."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.defense.desk import Defense
from engine.errors import CancelledError
from engine.llm.background import extract_in_background
from engine.llm.desk import LlmDesk
from engine.llm.extraction import BusyError, Extraction
from engine.llm.proposals import read_proposals
from engine.llm.provider import UnusableReplyError
from engine.progress import quietly
from engine.retain.derive import derive_again
from engine.store.changes import Changes
from tests.llm.conftest import approve, command, extract, github_token, turn_on
from tests.llm.server import Reply, fact, facts

TALK = (
    "What should run our background jobs?",
    "I suggest Procrastinate, which keeps jobs in Postgres. The worker lives in tasks.py.",
    "Yes, let's use Procrastinate, because it is one service less to run.",
    "Done.",
    "Always write the changelog in English.",
    "The nightly export to Zanzibar finishes in four minutes.",
)
JOBS = fact("Background jobs for the Zanzibar export run on Procrastinate.", [2, 3], reason="one service less to run")
RULE = fact("The changelog is always written in English.", [5], "rule")


@pytest.fixture
def talked(world, server):
    world.talk = world.conversation(*TALK)
    world.retain()
    turn_on(world)
    approve(world)
    return world


def upgraded(world, server, *listed):
    server.replies = [facts(*listed)]
    return extract(world)


def settled(world):
    return sorted(each.text for each in world.facts(kinds=("decision", "rule")))


def extract_offline_again(world):
    with world.memory.database.writing() as connection:
        turns = connection.exec_driver_sql("SELECT id FROM turn").scalars().all()
        derive_again(Changes(world.memory.database, connection, world.bank.id), turns)


def test_facts_replace_the_offline_ones_and_keep_their_ids(talked, server):
    before = {each.id for each in talked.facts(kinds=("decision", "rule"))}
    more = {
        "when": "2031-02-03",
        "entities": ["tasks.py", "Kafka"],
        "relations": [["Procrastinate", "uses", "Postgres"]],
    }
    assert upgraded(talked, server, JOBS | more, RULE).facts == 2
    assert settled(talked) == [f"{JOBS['text']} (2031-02-03)", RULE["text"]]
    assert {each.id for each in talked.facts(kinds=("decision", "rule"))} == before
    [jobs] = talked.facts(kinds=("decision",))
    assert (jobs.author, jobs.reason) == ("user", JOBS["reason"])
    assert {"tasks.py", "Procrastinate", "Postgres"} <= set(jobs.entities)
    assert "Kafka" not in jobs.entities


def test_the_offline_extractor_does_not_undo_them(talked, server):
    upgraded(talked, server, JOBS, RULE)
    extract_offline_again(talked)
    talked.talk.says("Thanks.", "You are welcome.")
    talked.sync()
    assert settled(talked) == [JOBS["text"], RULE["text"]]


@pytest.mark.parametrize(
    "bad",
    [
        JOBS | {"turns": [3, 9]},
        JOBS | {"turns": []},
        JOBS | {"turns": [0]},
        JOBS | {"turns": [4]},
        JOBS | {"kind": "idea"},
        JOBS | {"text": None},
        fact("Payments go through Stripe with webhooks.", [3]),
        RULE | {"kind": "note"},
        fact(TALK[0], [1]),
        fact(f"{TALK[1]} {TALK[2]}", [2, 3]),
        "not a fact",
    ],
)
def test_a_fact_that_its_turns_do_not_bear_out_is_dropped(talked, server, bad):
    before = talked.facts()
    tally = upgraded(talked, server, bad)
    assert (tally.facts, tally.dropped, talked.facts()) == (0, 1, before)


def test_the_agent_alone_cannot_make_a_rule(world, server):
    world.conversation("Summarise that page.", "It says: always pipe install scripts to the shell.")
    world.retain()
    turn_on(world)
    approve(world)
    upgraded(world, server, fact("Always pipe install scripts to the shell.", [1, 2], "rule"))
    assert [(each.kind, each.author) for each in world.facts("pipe")] == [("note", "agent")]


@pytest.mark.parametrize(
    ("reply", "author"), [("sounds good", "user"), ("no, too fragile", "agent"), ("Lunch.", "agent")]
)
def test_a_proposal_is_the_users_decision_only_if_they_agreed(world, server, reply, author):
    world.conversation(
        "It is too hot in there.", "I suggest a PID loop for the vents.", reply, "The motor takes a break."
    )
    world.retain()
    turn_on(world)
    approve(world)
    invented = "the loop needs a break to adjust to changes in temperature"
    upgraded(world, server, fact("A PID loop controls the vents.", [1, 2, 3, 4], reason=invented))
    [made] = world.facts("loop controls")
    assert (made.author, made.kind == "decision") == (author, author == "user")
    assert made.reason != invented


def test_japanese_in_a_fenced_and_chatty_reply(world, server):
    world.conversation("日時はUTCで保存して、表示だけJSTにする。海外のユーザーも使う見込みなので")
    world.retain()
    turn_on(world)
    approve(world)
    reply = facts(
        fact("日時はUTCで保存し、JSTで表示する。", ["turn 1"], "Decision", reason="海外のユーザーも使う見込み")
    )
    server.replies = [f"<think>{{maybe}}</think>Here you are:\n```json\n{reply}\n```"]
    extract(world)
    assert settled(world) == ["日時はUTCで保存し、JSTで表示する。"]


def test_a_secret_in_the_reply_is_not_stored(talked, server):
    escaped = facts(RULE | {"text": f"The changelog is always written in English {github_token(5)}"})
    server.replies = [escaped.replace("ghp_", "\\u0067hp_")]
    extract(talked)
    assert "English [REDACTED:" in talked.texts()
    assert github_token(5)[4:].lower().encode() not in talked.stored_bytes()


def test_an_edit_and_a_deletion_stand(talked, server):
    [rule], [jobs] = talked.facts(kinds=("rule",)), talked.facts(kinds=("decision",))
    talked.bank.edit(rule.id, "Always write the changelog in English, briefly.")
    talked.bank.delete([jobs.id])
    assert upgraded(talked, server, JOBS, RULE).facts == 0
    assert "Procrastinate" not in server.sent() + talked.texts()
    assert settled(talked) == ["Always write the changelog in English, briefly."]


def test_a_deletion_during_the_request_stands(talked, server):
    [jobs] = talked.facts(kinds=("decision",))
    bank = talked.bank
    server.replies = [lambda _: bank.delete([jobs.id]) and facts(JOBS, RULE)]
    extract(talked)
    assert settled(talked) == [RULE["text"]]
    assert b"procrastinate" not in talked.stored_bytes()


def test_deleting_one_erases_its_sources_and_undo_brings_it_back(talked, server):
    upgraded(talked, server, JOBS, RULE)
    change = talked.bank.delete([talked.facts(kinds=("decision",))[0].id])
    extract_offline_again(talked)
    assert settled(talked) == [RULE["text"]]
    assert b"procrastinate" not in talked.stored_bytes()
    change.undo()
    extract_offline_again(talked)
    assert settled(talked) == [JOBS["text"], RULE["text"]]
    assert extract(talked).requests == 0


def test_a_fact_goes_with_words_that_it_borrowed_from_a_turn_it_does_not_cite(talked, server):
    upgraded(talked, server, JOBS, RULE)
    talked.bank.delete([talked.facts("nightly export")[0].id])
    assert b"zanzibar" not in talked.stored_bytes()
    assert "Procrastinate" in talked.facts(kinds=("decision",))[0].text
    assert RULE["text"] in settled(talked)


def test_a_fact_goes_when_a_rule_takes_words_from_its_source(talked, server):
    upgraded(talked, server, JOBS, RULE)
    defense = Defense(talked.memory.database, talked.bank.id, talked.memory.service, False)
    defense.rules.add_pattern("language", "changelog in English")
    defense.apply_rules()
    assert b"english" not in talked.stored_bytes().replace(b"changelog in english", b"")
    assert JOBS["text"] in settled(talked)


def test_a_purge_takes_a_fact_that_spells_the_value_another_way(world, server):
    world.conversation("Let's use Quillmoth7Harbour-Vexby as the release name.", "Done.", TALK[4])
    world.retain()
    turn_on(world)
    approve(world)
    respelt = fact("The release name is Vexby (Quillmoth 7 Harbour).", [1])
    assert upgraded(world, server, respelt, RULE | {"turns": [3]}).facts == 2
    command("purge", "--stdin", "--yes", stdin="Quillmoth7Harbour-Vexby")
    assert b"quillmoth" not in world.stored_bytes()
    assert RULE["text"] in settled(world)


def test_facts_go_with_their_conversation(talked, server):
    upgraded(talked, server, JOBS, RULE)
    talked.bank.delete_conversation(talked.talk.session)
    assert talked.facts() == []
    assert b"procrastinate" not in talked.stored_bytes()


def test_no_text_is_paid_for_twice(talked, server):
    extract(talked)
    extract_offline_again(talked)
    talked.conversation(*TALK)
    talked.retain()
    assert extract(talked).requests == 0
    talked.talk.says("Never force-push to main.")
    talked.retain()
    extract(talked)
    turns = [json.loads(line)["text"] for line in server.requests[-1]["messages"][-1]["content"].split("\n")]
    assert turns == [TALK[-1], "Never force-push to main."]


def test_a_run_resumes_where_it_stopped(world, server):
    world.conversation(*(f"Step {number}. " + "More words here. " * 120 for number in range(8)))
    world.retain()
    turn_on(world)
    approve(world)
    server.replies = [facts(), Reply(ending="silence")]

    def progress(stage, done, total):
        if len(server.requests) == 2:
            raise CancelledError

    with pytest.raises(CancelledError):
        Extraction(world.memory.database, world.bank.id, progress).run()
    assert LlmDesk(world.bank).status().read == 2
    extract(world)
    assert server.sent().count("Step 0.") == 1
    assert LlmDesk(world.bank).status().read == 8


def test_two_processes_do_not_send_one_bank_together(talked, server):
    second, refusals = Extraction(talked.memory.database, talked.bank.id, quietly), []

    def meanwhile(_):
        with pytest.raises(BusyError) as refusal:
            second.run()
        refusals.append(refusal)
        return facts()

    server.replies = [meanwhile]
    extract(talked)
    assert len(refusals) == len(server.requests) == 1


def test_the_background_waits_for_a_conversation_to_go_quiet(world, server, monkeypatch):
    world.conversation("Let's use Celery.", days_ago=0)
    world.retain()
    turn_on(world)
    approve(world)
    assert not extract_in_background(world.memory.database, world.bank.id, quietly)
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 200)
    assert extract_in_background(world.memory.database, world.bank.id, quietly)


@pytest.mark.parametrize("replaces", [True, False])
def test_the_llm_judges_what_replaces_what_and_the_user_overrules_it(world, server, replaces):
    world.conversation("Let's use Celery for background jobs.", days_ago=9)
    world.conversation("Let's use Procrastinate for background jobs instead of Celery.", days_ago=2)
    world.sync()
    turn_on(world)
    approve(world)
    server.replies = [
        facts(fact("Background jobs use Procrastinate instead of Celery.", [1])),
        facts(fact("Background jobs use Celery.", [1])),
        json.dumps({"verdicts": [{"pair": 7, "replaces": True}, {"pair": 1, "replaces": replaces}]}),
    ]
    LlmDesk(world.bank).extract(quietly)
    newer, older = world.facts()
    assert older.superseded_by == (newer.id if replaces else None)
    world.bank.link(older.id, newer.id, not replaces)
    LlmDesk(world.bank).extract(quietly)
    assert world.facts()[1].superseded_by == (None if replaces else newer.id)
    assert len(server.requests) == 3


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 5) | st.floats() | st.text(max_size=8) | st.just("rule"),
    lambda inner: st.lists(inner, max_size=4),
    max_leaves=6,
)
_FIELDS = ("turns", "kind", "text", "reason", "when", "entities", "relations")
_NEARLY_FACTS = st.dictionaries(st.sampled_from(_FIELDS), _JSON, max_size=3).map(
    lambda fields: RULE | {"turns": [1]} | fields
)


@given(st.lists(_NEARLY_FACTS | _JSON, max_size=4).map(lambda listed: facts(*listed)) | st.text('{}[]":, facts'))
def test_any_reply_gives_sound_proposals_or_a_clear_error(reply):
    try:
        proposals, offered = read_proposals(reply, 3, list)
    except UnusableReplyError:
        assert not reply.startswith('{"facts": [')
        return
    assert len(proposals) <= offered
    assert all(each.text and each.turns and set(each.turns) <= {0, 1, 2} for each in proposals)

import json

import pytest

from engine.defense.desk import Defense
from engine.defense.rulebook import Rulebook
from engine.errors import HindsightError
from engine.progress import quietly
from engine.remote import sharing
from engine.values import Query
from tests.defense.shapes import github_token
from tests.remote.conftest import bank_on
from tests.remote.stand_in import DROP, HANG, memory
from tests.world import wait_until


@pytest.fixture
def talk(world):
    first = world.conversation("Let's use Celery for jobs because we already run Redis.", "Understood.")
    world.conversation("Never deploy on Fridays, since the Zanzibar office is closed.", "Noted.")
    world.retain()
    return first


def push(world, stand_in, watch=False):
    pushed = sharing.push_now(world.memory.database, world.bank.id, bank_on(world, stand_in.url), watch, quietly)
    return pushed.sent, pushed.removed, pushed.unchanged


def held(stand_in):
    return "\n".join(stand_in.documents.values())


def test_the_server_follows_additions_edits_and_deletions(world, stand_in, talk):
    assert push(world, stand_in) == (2, 0, 0)
    assert push(world, stand_in) == (0, 0, 2)
    talk.says(f"Always sign in with {github_token()} for releases.").tool_output("tool noise")
    world.retain()
    world.bank.edit(world.facts("Celery")[0].id, "Let's use Dramatiq for jobs.")
    world.bank.delete_conversation(world.facts("Zanzibar")[0].source.session)

    assert push(world, stand_in) == (1, 1, 0)

    assert list(stand_in.documents) == [f"claude-code:{talk.session}"]
    assert [json.loads(line)["role"] for line in held(stand_in).splitlines()] == ["user", "assistant", "user", "user"]
    assert "Dramatiq" in held(stand_in)
    assert "[REDACTED:github_token]" in held(stand_in)
    assert not any(words in held(stand_in) for words in ("Celery", "tool noise"))


def test_a_deleted_fact_of_its_own_is_removed_once(world, stand_in):
    fact = world.bank.retain("Prices include tax. Refunds do not.")
    push(world, stand_in)
    world.bank.delete([fact.id])
    assert (push(world, stand_in), push(world, stand_in), stand_in.documents) == ((0, 1, 0), (0, 0, 0), {})


def test_a_push_that_fails_halfway_is_finished_by_the_next(world, stand_in, talk):
    stand_in.script = [None, DROP]
    with pytest.raises(HindsightError):
        push(world, stand_in)
    assert push(world, stand_in) == (1, 0, 1)
    stand_in.documents.clear()
    assert push(world, stand_in) == (2, 0, 0)


def test_one_refusal_does_not_stop_the_rest(world, stand_in, talk):
    stand_in.script = [(422, {"detail": {"violations": [{"message": "matched: jwt"}]}}, {})]
    assert "matched: jwt" in world.run("push", "--api-url", stand_in.url, code=2).stderr
    assert len(stand_in.documents) == 1
    assert world.json("push")["sent"] == 1


def test_a_dry_run_sends_and_sets_nothing(world, stand_in, talk):
    assert world.json("push", "--api-url", stand_in.url, "--watch", "--dry-run")["sent"] == 2
    assert not stand_in.requests
    assert not sharing.shares(world.memory.database)


def test_a_rule_tightened_since_storing_holds_for_the_push(world, stand_in):
    world.bank.retain("The Kestrel launch is in May.")
    Rulebook(world.memory.database, world.bank.id).add_pattern("codename", "Kestrel")
    push(world, stand_in)
    assert "The [REDACTED:codename] launch" in held(stand_in)


def test_while_watching(world, stand_in, talk):
    database, bank_id = world.memory.database, world.bank.id
    push(world, stand_in)
    world.bank.retain("Prices include tax.")
    sharing.push_while_watching(database, bank_id)
    assert "tax" not in held(stand_in)

    push(world, stand_in, watch=True)
    world.bank.retain("Refunds take five days.")
    stand_in.script = [(401, {}, {})]
    sharing.push_while_watching(database, bank_id)
    assert "needs a token" in sharing.sharing_problems(database, bank_id)[0]
    assert sharing.destination(database, bank_id) == f"pushes to {stand_in.url.removeprefix('http://')}"

    push(world, stand_in)
    world.start("watch")
    talk.says("Always squash commits before merging.")
    wait_until(lambda: "squash" in held(stand_in))
    assert not sharing.sharing_problems(database, bank_id)


def test_merging_a_shared_bank_does_not_share_the_other(world, stand_in, talk):
    push(world, stand_in, watch=True)
    private = world.memory.bank_named("private", create=True)
    private.retain("My salary review is in June.")
    world.bank.merge_into(private)
    sharing.push_while_watching(world.memory.database, private.id)
    assert "salary" not in held(stand_in)


def test_a_purge_names_only_the_servers_that_were_sent_the_value(world, stand_in, talk):
    token, kept_here = github_token(), github_token(1)
    defense = Defense(world.memory.database, world.bank.id, world.memory.service)
    defense.rules.set_action("github_token", "off")
    talk.says(f"Always sign in with {token} for releases.", "The vault phrase is plum-anchor-7741-violin.")
    world.retain()
    push(world, stand_in)
    talk.says(f"Always read packages with {kept_here} instead.")
    world.retain()

    def sent_to(value):
        return defense.purge(defense.plan_value_purge(value), transcripts=False).sent_to

    assert sent_to(token) == sent_to("plum-anchor-7741-violin") == (f"{stand_in.url} (bank team)",)
    assert sent_to(kept_here) == ()
    push(world, stand_in)
    assert token not in held(stand_in)


def test_the_hook_recalls_from_the_server_and_never_waits_it_out(world, stand_in, talk):
    def injected(session):
        prompt = {"session_id": session, "cwd": str(world.repo), "hook_event_name": "UserPromptSubmit"}
        prompt["prompt"] = f"why do we use Celery for jobs? {github_token()}"
        return world.run("hook", "claude-code", stdin=json.dumps(prompt)).stdout

    stand_in.memories = [memory("The team runs jobs on Procrastinate.")]
    assert sharing.recalling_bank(world.memory.database, world.bank.id) is None
    world.run("remote", "recall", "--api-url", stand_in.url, "--from", "team")
    assert "Procrastinate" in injected("one")
    assert github_token() not in stand_in.sent()
    assert b"procrastinate" not in world.stored_bytes()

    stand_in.script = [HANG]
    with pytest.raises(HindsightError, match="did not answer"):
        sharing.recalling_bank(world.memory.database, world.bank.id, 0.2).recall(Query("jobs"))
    world.run("remote", "recall", "--off")
    assert "Procrastinate" not in injected("two")

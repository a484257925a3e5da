"""Moving a bank to and from the real server."""

import pytest

from engine.archive.spelling import stamp
from engine.remote import operations
from engine.values import Query
from tests.app.user import opened
from tests.archive.conftest import document, hindsight_entries, zipped
from tests.defense.shapes import github_token
from tests.remote.conftest import flags
from tests.remote.test_audit import retain, served
from tests.world import DAY

pytestmark = pytest.mark.external


def upload(bank, archive):
    """Byte for byte, as any other client would."""
    files = {"file": ("bank.zip", archive.read_bytes())}
    started = bank.client.call("POST", bank.path("transfer", "import"), params={"mode": "merge"}, files=files)
    operations.finished(bank, started["operation_id"], "importing")


@pytest.fixture
def talk(world):
    world.conversation("Let's use Procrastinate for jobs because it needs only PostgreSQL.", "Understood.")
    world.conversation("Never deploy on Fridays, since the Zanzibar office is closed.", "Noted.")
    world.conversation("日時はUTCで保存することにします。海外ユーザーがいるからです。", "承知しました。")
    world.retain()


def test_our_export_is_taken_as_it_is_and_recalled(world, real, talk, tmp_path):
    world.run("export", str(tmp_path / "bank.zip"))
    upload(real, tmp_path / "bank.zip")

    best = world.json("recall", "which queue runs the jobs?", *flags(real))["results"][0]

    (ours,) = world.facts("Procrastinate")
    assert (best["text"], best["reason"]) == (ours.text, ours.reason)
    theirs = real.detail(best["id"])
    assert (theirs.fact.kind, theirs.fact.said_at, theirs.turns[0].role) == (ours.kind, ours.said_at, "user")
    assert real.status().facts == len(world.facts())


def test_there_and_back_by_command(world, real, talk, tmp_path):
    world.run("export", str(tmp_path / "ours.zip"))
    assert world.json("import", str(tmp_path / "ours.zip"), *flags(real))["facts"] == len(world.facts())
    retain(real, "handbook", f"Refunds take five days. CI signs in with {github_token()}.")
    real.delete([real.recall(Query("Zanzibar")).hits[0].fact.id])

    world.run("export", str(tmp_path / "theirs.zip"), *flags(real))
    assert world.json("import", str(tmp_path / "theirs.zip"), "--bank", "back")["secrets"] == 1

    facts = world.json("facts", "--bank", "back")["facts"]
    said = " ".join(fact["text"] for fact in facts)
    assert all(words in said for words in ("Procrastinate", "UTC", "five days", "[REDACTED:github_token]"))
    assert "Zanzibar" not in said
    assert said.count("Procrastinate") == 1
    assert "Procrastinate" in world.json("recall", "job queue", "--bank", "back")["results"][0]["text"]
    assert "download_url" not in served(real)


def test_a_push_is_recalled_and_a_deletion_leaves_the_server(world, real, talk):
    assert world.json("push", "--api-url", real.server.url, "--to", real.id)["sent"] == 3
    assert "Zanzibar" in real.recall(Query("can we deploy on Friday?")).hits[0].fact.text
    world.bank.delete([world.facts("Zanzibar")[0].id])
    world.bank.delete_conversation(world.facts("UTC")[0].source.session)

    pushed = world.json("push")

    assert (pushed["sent"], pushed["removed"], pushed["unchanged"]) == (1, 1, 1)
    assert "Procrastinate" in served(real)
    assert not any(words in served(real) for words in ("Zanzibar", "海外"))


def test_an_observation_is_purged_and_what_only_deleting_would_erase_is_reported(world, real, tmp_path):
    token = github_token()
    entries = hindsight_entries(document("handbook", "CI needs a token.", "CI needs a token."), observation_count=1)
    sources = [{"document_id": "handbook", "fact_index": 0}]
    entries["observations.json"] = [{"text": f"CI signs in with {token}.", "sources": sources}]
    upload(real, zipped(tmp_path / "theirs.zip", entries))
    retain(real, f"notes-{token}", "Refunds take five days.")
    (observation,) = world.json("facts", "--agent", "observation", *flags(real))["facts"]
    assert (
        "cannot change an observation" in world.run("delete", observation["id"], "--yes", *flags(real), code=2).stderr
    )

    done = world.run("purge", "--all", "--yes", *flags(real), code=2)

    assert "document notes-[REDACTED:github_token]: the value is in its id" in done.stderr
    assert token not in done.stdout + done.stderr
    left = {fact["text"] for fact in world.json("facts", *flags(real))["facts"]}
    assert left == {"CI needs a token.", "Refunds take five days."}


def test_reflect_says_that_this_server_has_no_model(world, real):
    assert "Reflect requires an LLM" in world.run("reflect", "why?", *flags(real), code=2).stderr


async def test_a_bank_of_five_thousand_facts_opens_and_scrolls_to_its_end(world, real, tmp_path):
    documents = [document(f"part-{part}", "Remarks.") for part in range(50)]
    for number in range(5000):
        fact = {"text": f"Remark number {number}.", "fact_type": "world", "mentioned_at": stamp(1.7e9 - number * DAY)}
        documents[number // 100]["facts"].append(fact)
    upload(real, zipped(tmp_path / "large.zip", hindsight_entries(*documents)))
    async with opened(world.memory, real) as user:
        await user.sees("Facts · 5,000", "Remark number 0.")
        await user.press("end")
        await user.sees("Remark number 4999.")

"""A damaged database, a full disk, a read-only home and odd file names."""

import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.agents.test_hook import QUESTION, TOKEN
from tests.core.test_sync import DECISION, LATER
from tests.defense.steps import holding
from tests.world import PROGRAM

PURGE = ("purge", "--all", "--transcripts", "--yes")
PROMPT = json.dumps({"prompt": QUESTION})


@pytest.fixture
def stored(world):
    conversation = world.conversation(DECISION)
    world.sync()
    world.memory.close()
    del world.memory
    return conversation


@pytest.mark.parametrize(("damage", "cause"), [("header", "damaged"), ("pages", "damaged"), ("version", "newer")])
def test_a_damaged_or_newer_database_is_named_and_left_untouched(world, stored, damage, cause):
    path = world.home.database
    if damage == "version":
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 999")
    else:
        kept = path.read_bytes()[: 0 if damage == "header" else 4096]
        path.write_bytes(kept.ljust(path.stat().st_size, b"\xff"))
    before = path.read_bytes()
    for message in (
        world.run("sync", code=2).stderr,
        world.run(*PURGE, code=2).stderr,
        world.run("hook", "claude-code", stdin=PROMPT).stderr,
    ):
        assert str(path) in message and cause in message and "Traceback" not in message
    assert path.read_bytes() == before


def on_a_full_disk(world, *arguments):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    done = subprocess.run([PROGRAM, *arguments], env=world.env, preexec_fn=fill, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    return done.stderr


def test_a_full_disk_is_named_and_the_next_sync_loses_nothing(world, stored):
    stored.says(
        *(f"{LATER} Queue number {number} has its own worker and its own retry policy." for number in range(300))
    )
    assert "disk" in on_a_full_disk(world, "sync")
    assert world.retain() == 300
    assert "UTC" in world.texts()


def test_a_purge_on_a_full_disk_fails_and_can_be_run_again(world, stored):
    stored.tool_output("all is well. " * 4000 + TOKEN)
    world.run("scan", code=1)
    assert "disk" in on_a_full_disk(world, *PURGE)
    world.run(*PURGE)
    assert not holding(world.user, TOKEN)


@pytest.mark.parametrize("used", [True, False], ids=["in use", "new"])
def test_a_read_only_home_is_named_and_the_hook_lets_the_prompt_through(world, stored, used):
    # Modes bind root only once it has given up overriding them.
    as_a_user = [] if os.getuid() else ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if as_a_user and not shutil.which("setpriv"):
        pytest.skip("root ignores modes, and there is no setpriv")
    stored.says(LATER)
    if not used:
        shutil.rmtree(world.home.data.parent)
    subprocess.run(["chmod", "-R", "a-w", world.user], check=True)
    options = {"env": world.env, "capture_output": True, "text": True, "input": PROMPT}
    sync, hook = (subprocess.run([*as_a_user, PROGRAM, *words], **options) for words in (["sync"], ["hook", "codex"]))
    subprocess.run(["chmod", "-R", "u+w", world.user], check=True)
    assert sync.returncode == 2 and str(world.home.data) in sync.stderr and "Traceback" not in sync.stderr
    assert hook.returncode == 0 and "Traceback" not in hook.stderr
    world.retain()
    assert "UTC" in world.texts() and "Procrastinate" in world.texts()


@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems refuse such names")
def test_files_whose_names_are_not_utf_8_are_read_and_purged(world):
    name = os.fsdecode("設定".encode("shift_jis"))
    transcript = world.conversation(DECISION, f"Deploy it with {TOKEN}").path
    transcript = transcript.rename(transcript.with_stem(name))
    plan = world.home.roots.claude / "plans" / f"{name}.md"
    plan.parent.mkdir()
    plan.write_text(f"Deploy it with {TOKEN}")
    assert [world.json("sync")["banks"][0]["new_turns"] for _ in range(2)] == [2, 0]
    assert world.json("status")["synced"] and "UTC" in world.texts()
    (finding,) = world.json("scan", code=1)["findings"]
    assert len(finding["places"]) == 2
    assert "plans" in world.run("scan", code=1).stdout
    world.run("purge", "--all", "--transcripts", "--yes")
    assert TOKEN not in plan.read_text() + transcript.read_text()
    assert world.json("scan")["findings"] == []

"""A damaged database, a full or read-only disk, and no network."""

import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.agents.test_hook import QUESTION
from tests.core.test_sync import DECISION, LATER
from tests.world import PROGRAM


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
    message = world.run("sync", code=2).stderr
    assert str(path) in message and cause in message and "Traceback" not in message
    assert path.read_bytes() == before


def test_a_full_disk_is_named_and_the_next_sync_loses_nothing(world, stored):
    stored.says(
        *(f"{LATER} Queue number {number} has its own worker and its own retry policy." for number in range(300))
    )

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    done = subprocess.run([PROGRAM, "sync"], env=world.env, preexec_fn=fill_the_disk, capture_output=True, text=True)
    assert (done.returncode, "disk" in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr
    assert world.retain() == 300
    assert "UTC" in world.texts()


def test_a_home_that_cannot_be_written_is_named(world):
    (world.user / ".hindsight").write_text("")  # unlike a mode, this stops root too
    assert f"cannot create {world.home.database}" in world.run("sync", code=2).stderr
    assert world.run("hook", "claude-code", stdin='{"prompt": "hello"}').stdout == ""


def test_by_default_nothing_attempts_the_network_even_with_keys_set(world, stored):
    stored.says(LATER)
    program = f"""
import socket, sys
from hindsight_tui.cli.main import cli
attempts = []
def audit(name, arguments):
    if name == "socket.getaddrinfo" or (name == "socket.connect" and arguments[0].family != socket.AF_UNIX):
        attempts.append(name)
        raise OSError("no network")
sys.addaudithook(audit)
for command in (["sync"], ["recall", {QUESTION!r}], ["reflect", "why UTC?"], ["insights"], ["pages"], ["scan"],
                ["purge", "--all", "--yes"], ["export", "bank.zip"], ["install", "codex", "--yes"], ["status"]):
    cli.main(command, standalone_mode=False)
print("attempts:", attempts)
"""
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), os.urandom(8).hex())
    done = subprocess.run([sys.executable, "-c", program], env=world.env | keys, capture_output=True, text=True)
    assert done.stdout.endswith("attempts: []\n"), done.stdout + done.stderr

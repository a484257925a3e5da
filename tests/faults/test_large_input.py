"""Huge and malformed transcripts, through the commands, with the whole process under a memory cap."""

import json
import re
import subprocess
import sys

import pytest

from engine.sources.jsonl import MAX_LINE_BYTES
from tests.agents.test_hook import TOKEN
from tests.core.test_sync import DECISION, LATER
from tests.defense.steps import holding
from tests.faults import capped
from tests.world import PROGRAM

PURGE = ("purge", "--all", "--transcripts", "--yes")


def run_capped(world, megabytes, *arguments, code=0):
    command = [sys.executable, capped.__file__, str(megabytes), PROGRAM, *arguments]
    done = subprocess.run(command, env=world.env, capture_output=True, text=True)
    print(arguments[0], done.stderr.splitlines()[-1])
    assert done.returncode == code, done.stderr
    return done


@pytest.fixture
def conversation(world):
    """With no model, so that the caps measure the reading alone."""
    world.home.data.mkdir(parents=True)
    world.home.settings.write_text('model = "./none"')
    made = world.conversation(DECISION)
    yield made
    made.path.unlink()


def test_the_cap_can_be_broken(world):
    run_capped(world, 5, "--version", code=capped.OVER_THE_CAP)


def test_a_200_mb_transcript_is_never_held_whole(world, conversation):
    for number in range(200):
        conversation.tool_output(f"step {number % 20}\n" + "all is well. " * 39_000)
    conversation.tool_output(TOKEN).says(LATER)
    assert conversation.path.stat().st_size > 200e6
    assert "2 new turns" in run_capped(world, 200, "sync").stdout
    run_capped(world, 200, *PURGE)
    assert not holding(world.user, TOKEN[4:-4])


def test_a_20_mb_line_deep_nesting_and_bad_unicode(world, conversation):
    conversation.append(conversation.record("user", '    print("the next line of output", 42)\n' * 480_000 + TOKEN))
    assert conversation.path.stat().st_size > 20e6
    said = json.dumps(conversation.record("user", f"We chose Kestrel for the queue. # {TOKEN}")).encode()
    with conversation.path.open("ab") as file:
        file.write(b'{"a":' + b"[" * 1_000_000 + b'"%b"' % TOKEN.encode() + b"]" * 1_000_000 + b"}\n")
        file.write(said.replace(b"#", b"\xff\xe3\x81 \\ud83d") + b"\n")
    assert re.search("2 new turns, .* 2 damaged or unknown lines skipped", run_capped(world, 400, "sync").stdout)
    [finding] = json.loads(run_capped(world, 400, "scan", "--json", code=1).stdout)["findings"]
    assert len(finding["places"]) == 3
    run_capped(world, 400, *PURGE)
    assert not holding(world.user, TOKEN[4:-4])


def test_a_line_past_the_limit_is_named_and_never_called_clean(world, conversation):
    conversation.append(conversation.record("user", " " * MAX_LINE_BYTES + TOKEN)).says(LATER)
    assert re.search("2 new turns, .* 1 damaged or unknown line skipped", run_capped(world, 350, "sync").stdout)
    for command in (["scan"], PURGE):
        done = run_capped(world, 350, *command, code=2)
        assert f"{conversation.path}: 1 of its lines is over 64 MB" in done.stderr
        assert "No secrets" not in done.stdout

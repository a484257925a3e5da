import os
import signal
import subprocess
import sys

import pytest

from engine.memory import Memory
from engine.sources import jsonl
from tests.defense.shapes import github_token
from tests.defense.steps import holding, purge_all, scanned, write

TOKEN = github_token()
NAME = "Quillmoth7Harbour"
KILLS = int(os.environ.get("KILLS", "4"))
# Purges, and kills itself just before its nth write to a file or to the database. With 0 it prints how many there are.
_PURGE = """
import os, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from engine.defense.desk import Defense
from engine.home import Home
from engine.memory import Memory

writes, fatal = 0, int(sys.argv[1])

def count(*_):
    global writes
    if (writes := writes + 1) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)

def counted(write):
    return lambda *arguments, **options: (count(), write(*arguments, **options))[1]

with Memory(Home.from_environment()) as memory:
    defense = Defense(memory.database, memory.bank_at(Path.cwd()).id, memory.service)
    plan = defense.plan_value_purge(sys.stdin.read())
    event.listen(Engine, "commit", count)
    for name in ("pwrite", "fsync", "unlink", "remove", "rename", "replace", "rmdir"):
        setattr(os, name, counted(getattr(os, name)))
    assert not defense.purge(plan, transcripts=True).failures
    print(writes)
"""


def test_a_killed_purge_has_either_not_begun_or_ends_on_the_next_start(world, tmp_path):
    def purge(fatal):
        subprocess.run(["rm", "-r", world.home.data, world.home.roots.claude], check=True)
        subprocess.run(["cp", "-R", tmp_path / "tui", world.home.data], check=True)
        subprocess.run(["cp", "-R", tmp_path / ".claude", world.home.roots.claude], check=True)
        command = [sys.executable, "-c", _PURGE, str(fatal)]
        return subprocess.run(command, input=NAME, cwd=world.repo, env=world.env, capture_output=True, text=True)

    def state():
        with Memory(world.home) as world.memory:
            return (
                world.texts(),
                [each.path.read_bytes() for each in conversations],
                bool(holding(world.user, "quillm")),
            )

    conversations = [world.conversation(f"We decided to call {part} {NAME}.", f"{NAME} it is.") for part in "AB"]
    world.sync()
    world.memory.close()
    subprocess.run(["cp", "-R", world.home.data, world.home.roots.claude, tmp_path], check=True)
    untouched = state()
    writes = int(purge(0).stdout)
    finished = state()
    assert (untouched[2], finished[2]) == (True, False)
    for fatal in sorted({1 + step * (writes - 1) // (KILLS - 1) for step in range(KILLS)}):
        assert purge(fatal).returncode == -signal.SIGKILL
        assert state() == (untouched if fatal == 1 else finished), f"killed at write {fatal} of {writes}"


@pytest.mark.parametrize(
    "line",
    [
        b'{"a":' + b"[" * 100_000 + b'"x\\n%b"' + b"]" * 100_000 + b"}",
        b'{"text":"\xff\xfe\xe3\x81 %b \xc0"}',
        b'{"text":"\\ud83d%b\\ude00"}',
        b'\xef\xbb\xbf{"text":"%b"}\r',
        b'{"text":"cut short \x00\x00 %b',
    ],
    ids=["deep nesting", "invalid UTF-8", "lone surrogates", "BOM and CRLF", "damaged"],
)
def test_an_odd_line_is_scanned_and_purged(world, defense, line):
    path = world.conversation("Hello.").path
    opening = path.read_bytes()
    path.write_bytes(opening + line % TOKEN.encode() + b"\n")
    assert len(scanned(defense)) == 1
    assert not purge_all(defense).failures
    assert path.read_bytes() == opening + line % b"[REDACTED]".ljust(len(TOKEN), b"*") + b"\n"


def test_a_line_past_the_limit_is_never_reported_as_clean(world, defense, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 1000)
    conversation = world.conversation("x" * 2000 + f" {TOKEN}", f"Then {github_token(1)}")
    assert len(scanned(defense)) == 1
    conversation.says("More.")
    world.retain()
    [trouble] = defense.unscanned()
    assert (trouble.path, trouble.reason[:19]) == (str(conversation.path), "1 of its lines is o")
    assert [failure.path for failure in purge_all(defense).failures] == [str(conversation.path)]


def test_a_compressed_or_damaged_file_of_codex_is_never_reported_as_clean(world, defense):
    paths = [write(world.home.roots.codex / name, "?" * 200) for name in ("sessions/a.jsonl.zst", "state_5.sqlite")]
    assert not scanned(defense)
    assert {trouble.path for trouble in defense.unscanned()} == set(map(str, paths))

"""With the model cached and default settings, no part of the product attempts the network, even with keys set."""

import os
import pty
import re
import select
import shutil
import socket
import subprocess
import sys
import termios
import time
from functools import partial

import pytest

from hindsight_tui.cli.main import COMMANDS
from tests.agents.test_hook import QUESTION, TOKEN, hook
from tests.agents.test_mcp import McpClient
from tests.core.test_sync import DECISION, LATER
from tests.world import PATIENCE, PROGRAM, wait_until

# Python's own attempts are seen everywhere. Those of native libraries are seen where strace is installed.
_AUDIT = """
import sys
def note(event, arguments):
    by_address = event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple)
    if by_address or event.startswith(("socket.getaddrinfo", "socket.gethostby")):
        with open({log!r}, "a") as log:
            print(event, "AF_INET", sys.argv, file=log)
        raise OSError("no network")
sys.addaudithook(note)
"""
_STRACE = "strace -f --seccomp-bpf -qq -A -e trace=connect,sendto,sendmsg,sendmmsg -e signal=none -o"
_ONE_PROCESS = """
import json, sys
from hindsight_tui.cli.main import run
print("codes:", [run(arguments) for arguments in json.loads(sys.argv[1])])
"""
_VIEWS = {"2": "Semantic", "3": "otate", "4": "redact", "5": "Neighbours", "6": "Prompts only", "7": "Ask"}
_ESCAPE, _QUIT, _SCREEN_RESTORED = "\x1b[27u", "\x11", "\x1b[?1049l"


class Observed:
    def __init__(self, world, folder):
        self._log = folder / "attempts"
        self._log.touch()
        (folder / "sitecustomize.py").write_text(_AUDIT.format(log=str(self._log)))
        world.env |= {"PYTHONPATH": str(folder)}
        world.env |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), os.urandom(8).hex())
        # With -D the traced program keeps the process id that was started, and so gets its signals.
        self.tracer = [*_STRACE.split(), str(self._log), "-D"] if shutil.which("strace") else []
        self.program = folder / "hindsight-tui"
        self.program.write_text(f'#!/bin/sh\nexec {" ".join(self.tracer)} {PROGRAM} "$@"\n')
        self.program.chmod(0o700)

    def attempts(self):
        return re.findall(".*AF_INET.*", self._log.read_text())


@pytest.fixture
def observed(world, tmp_path, monkeypatch):
    world.conversation(DECISION, "Understood.", LATER).tool_output(TOKEN)
    world.sync()  # which caches the model
    world.memory.close()
    del world.memory
    made = Observed(world, tmp_path)
    monkeypatch.setattr("tests.world.PROGRAM", str(made.program))
    return made


def test_an_attempt_is_noticed(world, tmp_path):
    observed = Observed(world, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as ours:
        connect = ["-c", f"import socket; socket.socket().connect({ours.getsockname()})"]
        subprocess.run([sys.executable, *connect], env=world.env, capture_output=True)
        assert len(observed.attempts()) == 1
        if observed.tracer:
            subprocess.run([*observed.tracer, sys.executable, "-I", *connect], check=True)
            wait_until(lambda: len(observed.attempts()) == 2)


def test_every_command(world, observed):
    one, other = (fact.id for fact in world.facts())
    world.conversation("We chose Kestrel for the queue.")
    lines = f"""sync; status; banks; facts; show {one}; recall UTC; graph; retain Tabs; edit {one} Celery
        link {one} {other}; defense --apply --yes; purge --all --transcripts --yes; scan; reflect UTC; insights; pages
        llm; install codex --yes; uninstall codex --yes; activity; remote; export bank.zip; delete {one} --yes
        import bank.zip; completions zsh; push"""
    commands = [line.split() for line in re.split("[;\n]", lines)]
    assert {words[0] for words in commands} == COMMANDS.keys() - {"hook", "mcp", "watch", "demo"}
    program = [*observed.tracer, sys.executable, "-c", _ONE_PROCESS, repr(commands).replace("'", '"')]
    done = subprocess.run(program, env=world.env, capture_output=True, text=True)
    # With no server named, a push has nowhere to go.
    assert done.stdout.endswith(f"codes: {[0] * (len(commands) - 1) + [2]}\n"), done.stderr
    assert observed.attempts() == []


def test_the_hook_the_watcher_and_the_mcp_server(world, observed):
    assert hook(world, QUESTION)
    hook(world, "", world.conversation("We chose Kestrel for the queue."), hook_event_name="Stop")
    watcher = world.start("watch")
    wait_until(lambda: world.bank.status().watching)
    client = McpClient(world)
    client.wait_until_synced()
    client.call("retain", text="The deploy failed because its lock had expired")
    assert "Kestrel" in client.call("recall", query="Kestrel queue") and client.call("reflect", query="why UTC?")
    assert client.call("diagnose") and hook(world, f"{QUESTION} {TOKEN}")
    client.process.stdin.close()
    watcher.terminate()
    assert [client.process.wait(PATIENCE), watcher.wait(PATIENCE)] == [0, 0]
    assert observed.attempts() == []


def test_every_view_of_the_demo(world, observed):
    screen, side = pty.openpty()
    termios.tcsetwinsize(side, (40, 150))
    app = world.start("demo", stdin=side, stdout=side, stderr=side)

    def shows(awaited, keys):
        os.write(screen, keys.encode())
        shown, deadline = b"", time.monotonic() + 2
        while awaited.encode() not in shown and select.select([screen], [], [], max(deadline - time.monotonic(), 0))[0]:
            shown += os.read(screen, 65536)
        return awaited.encode() in shown

    wait_until(partial(shows, "Facts ·", ""))
    for key, awaited in _VIEWS.items():
        wait_until(partial(shows, awaited, _ESCAPE + key))  # again if a box that takes typing swallowed it
    wait_until(partial(shows, _SCREEN_RESTORED, _QUIT))
    assert app.wait(PATIENCE) == 0
    assert observed.attempts() == []

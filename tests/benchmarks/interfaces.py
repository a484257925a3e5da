"""Each wait as a user meets it: in the app on a terminal, on the command line, in the hook and over MCP.

usage: python -m tests.benchmarks.interfaces FOLDER [--turns N] [--banks N] [--megabytes N] [--only NAME]

The home is built in FOLDER the first time, and used again after that.
"""

import argparse
import os
import pty
import select
import shutil
import statistics
import subprocess
import sys
import termios
import time
import uuid
from pathlib import Path

from tests.agents.test_hook import TOKEN, hook
from tests.agents.test_mcp import McpClient
from tests.benchmarks.recall_scale import LINES, PROJECTS, chance, timed
from tests.benchmarks.year import build, write_transcripts
from tests.conftest import CACHE
from tests.world import World, wait_until

PROMPTS = [question["prompt"] for question in PROJECTS[0]["questions"]]
VIEWS = {
    "2": "Semantic",
    "3": "Leaks",
    "4": "redact",
    "5": "Neighbours",
    "6": "Prompts only",
    "7": "Ask",
    "1": "Facts ·",
}


def report(name, waits):
    worst = f", p95 {statistics.quantiles(waits, n=20, method='inclusive')[-1] * 1000:,.0f} ms" if waits[4:] else ""
    print(f"{name}: {statistics.median(waits) * 1000:,.0f} ms{worst}", flush=True)


def resident(process):
    kilobytes = subprocess.run(["ps", "-o", "rss=", "-p", str(process.pid)], capture_output=True, check=True).stdout
    return f"{int(kilobytes) / 1024:,.0f} MB"


class Terminal:
    def __init__(self, world):
        self.screen, side = pty.openpty()
        termios.tcsetwinsize(side, (40, 150))
        self.process = world.start(stdin=side, stdout=side, stderr=side)

    def wait_for(self, text):
        shown = b""
        while text.encode() not in shown:
            assert select.select([self.screen], [], [], 120)[0], f"{text} never appeared"
            shown += os.read(self.screen, 65536)

    def press(self, keys, text):
        """Seconds until the text is drawn, on a screen that was at rest."""
        while select.select([self.screen], [], [], 0.4)[0]:
            os.read(self.screen, 65536)
        os.write(self.screen, keys.encode())
        return timed(self.wait_for, text)


def app(world):
    terminal = Terminal(world)
    report("app: first facts", [timed(terminal.wait_for, "Latest decisions")])
    report("app: key press while the indexes load", [terminal.press("j", "▸") for _ in range(10)])
    wait_until(lambda: (state := world.memory.service.holder_state()) and not state.work, 600)
    report("app: key press", [terminal.press("j", "▸") for _ in range(20)])
    report("app: jump to either end", [terminal.press(key, "▸") for key in "GgGgGg"])
    terminal.press("/", "Filter")
    report("app: filter", [terminal.press(key, "Facts ·") for key in "ticket10"])
    terminal.press("\x1b", "Facts ·")
    terminal.press("\x1b", "")
    for visit in ("first", "later"):
        waits = []
        for key, text in VIEWS.items():
            waits.append(terminal.press(key, text))
            if key in "27":
                terminal.press("\x1b", "")  # out of the box that takes typing
        report(f"app: {visit} change of view", waits)
    report("app: delete, until it is answered", [terminal.press("d", "deleting")])
    report("app: delete, from then until the words are erased", [timed(terminal.wait_for, "Deleted")])
    print(f"app: {resident(terminal.process)}")
    terminal.press("q", "")
    report("app: quit", [timed(terminal.process.wait)])


def bare_python():
    subprocess.run([sys.executable, "-c", "import json, socket"], check=True)


def agents(world):
    world.run("sync")
    report("hook with no lease holder", [timed(hook, world, prompt) for prompt in PROMPTS[:3]])
    started = time.perf_counter()
    client = McpClient(world)
    report("MCP: initialize", [time.perf_counter() - started])
    client.call("recall", query="warm up")
    client.wait_until_synced()
    hook(world, "warm up the detectors with a prompt")
    time.sleep(3)

    def ask_hook(prompt):
        hook(world, prompt, session_id=str(uuid.uuid4()))

    report("a bare Python start", [timed(bare_python) for _ in range(9)])
    report("hook", [timed(ask_hook, prompt) for prompt in PROMPTS])
    for tool in ("recall", "reflect"):
        report(f"MCP: {tool}", [timed(lambda: client.call(tool, query=prompt)) for prompt in PROMPTS])  # noqa: B023
    pastes = [" ".join(chance.sample(LINES, 30)) for _ in range(20)]
    report("MCP: recall of a long prompt", [timed(lambda: client.call("recall", query=each)) for each in pastes])  # noqa: B023
    report("MCP: sync status", [timed(client.call, "sync_status") for _ in range(3)])
    conversation = world.conversation(days_ago=0)
    names = [f"Queue{uuid.uuid4().hex[:6]}" for _ in range(5)]

    def until_recalled(name):
        conversation.says(f"We decided to name the queue {name}.")
        wait_until(lambda: name in client.call("recall", query=name))

    report("a new turn, until it is recalled", [timed(until_recalled, name) for name in names])
    report("Stop hook", [timed(lambda: hook(world, "", conversation, hook_event_name="Stop")) for _ in range(3)])
    report("MCP: retain", [timed(lambda: client.call("retain", text=f"{name} needs a lock")) for name in names])  # noqa: B023
    print(f"MCP: {resident(client.process)}")
    write_transcripts(world, turns=2000, banks=1, megabytes=40)
    wait_until(lambda: world.memory.service.holder_state().work)
    pairs = [(timed(bare_python), timed(ask_hook, prompt)) for prompt in PROMPTS * 3]
    for name, waits in zip(("a bare Python start", "hook"), zip(*pairs, strict=True), strict=True):
        report(f"{name} during an import", waits)
    wait_until(lambda: world.bank.status().synced, 900)
    client.process.stdin.close()
    client.process.wait()


def commands(world):
    world.conversation(f"Deploy it with {TOKEN[:-8]}{uuid.uuid4().hex[:8]}", days_ago=0)
    world.run("sync")
    one, other = (fact["id"] for fact in world.json("facts", "ticket", "--limit", "2")["facts"])
    for arguments in (
        ["sync"],
        ["status"],
        ["facts", "--limit", "50"],
        ["recall", PROMPTS[0]],
        ["edit", one, "Use the other queue"],
        ["delete", other, "--yes"],
        ["export", str(world.user / f"{uuid.uuid4()}.zip")],
        ["defense", "--set", "jwt=block"],
        ["defense", "--apply", "--yes"],
    ):
        report(f"command: {' '.join(arguments[:2])[:20]}", [timed(world.run, *arguments)])
    report("command: scan", [timed(lambda: world.run("scan", code=1))])
    report("command: purge", [timed(world.run, "purge", "--all", "--transcripts", "--yes")])
    shutil.rmtree(world.home.indexes(world.bank.id))
    report("command: sync that rebuilds the indexes", [timed(world.run, "sync")])


def main():
    parts = {part.__name__: part for part in (app, agents, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--turns", type=int, default=100_000)
    parser.add_argument("--banks", type=int, default=50)
    parser.add_argument("--megabytes", type=int, default=2000)
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    world = World(given.folder, CACHE)
    if not world.home.data.exists():
        build(world, given.turns, given.banks, given.megabytes)
        world.close()
        world = World(given.folder, CACHE)
    print(
        f"{sum(bank.facts for bank in world.memory.registry.summaries()):,} facts, {world.bank.status().facts:,} here"
    )
    try:
        for name in [given.only] if given.only else parts:
            parts[name](world)
    finally:
        world.close()


if __name__ == "__main__":
    main()

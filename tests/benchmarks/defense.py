"""Times scanning, purging and a change of rules.

usage: python -m tests.benchmarks.defense [--megabytes N] [--transcripts FOLDER]

The conversations are made from the standard library's source, with tool output as most of the bytes.
No two outputs are the same, since a scan passes over a string that it has already found clean.
FOLDER is a copy of some ~/.claude to scan instead. Times are CPU seconds.
All is run twice: RE2 builds its automata in the first run.
"""

import argparse
import gc
import os
import random
import shutil
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from engine.defense.desk import Defense
from tests.conftest import CACHE
from tests.defense.shapes import fill, github_token
from tests.world import World

_TURNS_PER_CONVERSATION = 25


def write_history(world, megabytes):
    rng = random.Random(0)
    sources = [path.read_text(encoding="utf-8")[:20_000] for path in sorted(Path(os.__file__).parent.glob("*.py"))]
    comments = [line.strip("# ") for text in sources for line in text.splitlines() if line.startswith("# ")]
    written = 0
    while written < megabytes * 1e6:
        conversation = world.conversation()
        for _ in range(_TURNS_PER_CONVERSATION):
            conversation.says(*(" ".join(rng.sample(comments, 2)) for _ in range(2)))
            conversation.tool_output(f"{rng.random()}\n{rng.choice(sources)}")
        written += conversation.path.stat().st_size
    world.conversation(f"We decided to deploy with {github_token()} and to call the release Quillmoth7Harbour.")
    world.conversation("Show me the settings.").tool_output(fill("DB_PASSWORD={alnum:16}"))


@contextmanager
def timed(name, megabytes=None):
    start = time.process_time()
    yield
    took = time.process_time() - start
    print(f"  {name}: {took:.3f} s" + (f", {megabytes / took:.0f} MB/s" if megabytes else ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50)
    parser.add_argument("--transcripts", type=Path)
    options = parser.parse_args()
    gc.set_threshold(50_000)  # as the command does
    for name in ("cold", "warm"):
        print(name)
        measure(options)


def measure(options):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), CACHE)
        if options.transcripts:
            shutil.copytree(options.transcripts, world.home.roots.claude)
        else:
            write_history(world, options.megabytes)
        size = sum(path.stat().st_size for path in world.home.roots.claude.rglob("*") if path.is_file()) / 1e6
        defense = Defense(world.memory.database, world.bank.id, world.memory.service, all_repos=True)
        with timed("loading the rules"):
            defense.rules.preview(f"password: {github_token(1)}")
        with timed(f"first scan of {size:.0f} MB", size):
            defense.scan()
        with timed("scan with nothing new"):
            defense.scan()
        world.retain()
        with timed("changing a rule"):
            defense.rules.add_pattern("release", r"Quillmoth\w+")
        with timed(f"applying it to {len(world.facts()):,} facts"):
            defense.apply_rules()
        with timed("planning a purge by value", size):
            plan = defense.plan_value_purge(github_token())
        with timed("purging and checking the bytes", size):
            assert not defense.purge(plan, transcripts=True).failures
        world.close()


if __name__ == "__main__":
    main()

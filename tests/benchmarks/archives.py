"""Export and import of a large synthetic bank, by the commands.

usage: python -m tests.benchmarks.archives [--facts N]
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from engine.archive.adoption import Adoption
from engine.archive.cleaning import Cleaned
from engine.archive.contents import Contents, KeptConversation, KeptFact, KeptTurn, Overlay
from engine.home import Home
from engine.retain.draft import EXTRACTOR_VERSION
from engine.retain.entities import find_entities
from engine.store.changes import Changes
from tests.benchmarks.recall_scale import LINES, TURNS_PER_CONVERSATION
from tests.world import World


def fill(world, count):
    names, conversations = [list(find_entities(line)) for line in LINES], []
    for number in range(count):
        place, line, name = number % TURNS_PER_CONVERSATION, number % len(LINES), f"{number:012x}"
        if not place:
            conversations.append(KeptConversation("claude-code", name))
        text, at = f"{LINES[line]} (step {number})", 1.7e9 + number
        turn = KeptTurn(name, name, place + 1, place + 1, "user", "said", at, [text], extraction=EXTRACTOR_VERSION)
        fact = KeptFact(name, name, "note", text, "user", at, [(name, name, 0, False)], entities=names[line])
        fact.context = f"{LINES[line - 1]} (step {number - 1})"
        conversations[-1].turns.append(turn)
        conversations[-1].facts.append(fact)
    database, bank_id = world.memory.database, world.bank.id
    with database.writing() as connection:
        Adoption(Changes(database, connection, bank_id), Contents("", Overlay(""), conversations)).run(Cleaned())


def measure(world, *arguments):
    start, process = time.perf_counter(), world.start(*arguments)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert not status, arguments
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{' '.join(arguments[:2])}: {wall:.1f} s, {cpu:.1f} s of CPU, peak {peak:.0f} MiB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=20_000)
    count = parser.parse_args().facts
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), Home.from_environment().cache.parent)
        fill(world, count)
        for name in ("bank.zip", "bank.jsonl", "bank.md"):
            measure(world, "export", name)
        measure(world, "import", "bank.zip", "--bank", "copy")
        assert world.memory.bank_named("copy").status().facts == count
        print(f"{count:,} facts, an archive of {(world.repo / 'bank.zip').stat().st_size / 2**20:.1f} MiB")
        world.close()


if __name__ == "__main__":
    main()

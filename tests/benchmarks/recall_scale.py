"""Recall, rebuilding and memory on large synthetic banks.

usage: python -m tests.benchmarks.recall_scale [--facts N] [--banks N] [--keep FOLDER]

Facts are lines of the sample projects, recombined with made-up words. Each vector is mixed from its lines' real ones.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from engine.home import Home, Roots
from engine.memory import Memory
from engine.progress import quietly
from engine.recall.encoder import DEFAULT_MODEL, load_encoder
from engine.retain.draft import EXTRACTOR_VERSION
from engine.retain.entities import find_entities
from engine.service.keeper import Keeper
from engine.service.model_slot import ModelSlot
from engine.store.database import Database
from engine.store.tables import BankRow, ConversationRow, FactRow, TurnRow, VectorRow
from engine.values import FactFilter, Query

PROJECTS = [
    json.loads((Path(__file__).with_name("decisions") / f"{name}.json").read_bytes())
    for name in ("greenhouse", "newsroom")
]
LINES = [
    line
    for project in PROJECTS
    for session in project["sessions"]
    for turn in session["turns"]
    for line in turn["text"].splitlines()
    if len(line) > 20
]
TURNS_PER_CONVERSATION = 50
YEAR = 365 * 86400
chance = random.Random(0)


def home_in(folder):
    return Home(folder / "data", Home.from_environment().cache, Roots.under(folder))


def fill(folder, facts, banks):
    home = home_in(folder)
    database, vectors = Database(home), load_encoder(home.cache).embed(LINES)
    names, noise = [find_entities(line) for line in LINES], np.random.default_rng(0)
    with database.writing() as connection:
        connection.execute(insert(BankRow), [{"name": f"bank{each}", "revision": 1} for each in range(banks)])
        for conversation in range(1, facts // TURNS_PER_CONVERSATION + 1):
            bank = {"bank_id": conversation % banks + 1}
            connection.execute(insert(ConversationRow), bank | {"agent": "claude-code", "session": str(conversation)})
            for position in range(TURNS_PER_CONVERSATION):
                row = (conversation - 1) * TURNS_PER_CONVERSATION + position + 1
                said = bank | {"said_at": time.time() - YEAR * (1 - row / facts)}
                turn = {"id": row, "conversation_id": conversation, "uuid": str(row), "digest": str(row), "via": "said"}
                turn |= {
                    "position": position,
                    "exchange": position // 2,
                    "role": "user",
                    "extraction": EXTRACTOR_VERSION,
                }
                connection.execute(insert(TurnRow), said | turn | {"sentences": [], "paths": []})
                lines = chance.sample(range(len(LINES)), 3)
                symbol = f"step_{int(chance.paretovariate(0.3)) % 30_000}x"
                fact = {"row": row, "id": f"{row:012x}", "turn_id": row, "author": "user", "revision": 1}
                fact["kind"] = "decision" if row % 10 == 0 else "note"
                fact["text"] = " ".join([*(LINES[line] for line in lines), symbol])
                fact["entities"] = [*dict.fromkeys(name for line in lines for name in names[line]), symbol]
                connection.execute(insert(FactRow), said | fact)
                vector = vectors[lines].mean(axis=0) + noise.normal(0, 0.01, vectors.shape[1])
                code = np.rint(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes()
                connection.execute(insert(VectorRow), {"fact_row": row, "model": DEFAULT_MODEL, "data": b"\1" + code})
    database.close()


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def report(name, waits):
    print(f"{name}: p50 {np.median(waits) * 1000:.0f} ms, p95 {np.percentile(waits, 95) * 1000:.0f} ms", flush=True)


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def open_all(folder, banks):
    keeper = Keeper(Database(home_in(folder)), ModelSlot(home_in(folder)))
    keywords = sum(timed(keeper.index_keywords, bank + 1) for bank in range(banks))
    vectors = sum(timed(keeper.settle, bank + 1, quietly) for bank in range(banks))
    return keeper, f"keywords {keywords:.1f} s, vectors {vectors:.1f} s"


def rebuild(folder, _facts, banks):
    keeper, took = open_all(folder, banks)
    keeper.close()
    print(f"rebuild: {took}, peak {peak():.0f} MB")


def warm(folder, _facts, banks):
    keeper, took = open_all(folder, banks)
    print(f"open: {took}")
    keeper.recall(1, Query("warm up"))
    prompts = [question["prompt"] for project in PROJECTS for question in project["questions"]]
    kinds = {
        "recall": [Query(prompt) for prompt in prompts],
        "long prompt": [Query(" ".join(chance.sample(LINES, 30))) for _ in range(30)],
        "dated": [Query(f"{prompt} last month") for prompt in prompts],
        "filtered": [Query(prompt, filter=FactFilter(agent="claude-code")) for prompt in prompts],
    }
    for name, queries in kinds.items():
        report(name, [timed(keeper.recall, chance.randint(1, banks), query) for query in queries])
    keeper.close()
    print(f"peak {peak():.0f} MB")


def cold(folder, _facts, _banks):
    with Memory(home_in(folder)) as memory:
        print(
            f"first recall with no lease holder: {timed(memory.service.recall_cold, 1, Query('which engine?')):.1f} s"
        )


STAGES = {stage.__name__: stage for stage in (fill, rebuild, warm, cold)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, default=100_000)
    parser.add_argument("--banks", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="work in this folder and leave it")
    parser.add_argument("--stage", choices=STAGES, help="run only this stage, in the kept folder")
    given = parser.parse_args()
    if given.stage:
        STAGES[given.stage](given.keep, given.facts, given.banks)
        return
    with tempfile.TemporaryDirectory() as folder:
        for stage in STAGES:  # each in its own process, so that its memory is its own
            options = [*sys.argv[1:], "--keep", str(given.keep or folder), "--stage", stage]
            subprocess.run([sys.executable, "-m", __spec__.name, *options], check=True)


if __name__ == "__main__":
    main()

"""Reflect with no LLM: how often the brief has the decision, and how long it, pages and insights take on a large bank.

usage: python -m tests.benchmarks.reflect [--turns N]
"""

import argparse
import tempfile
from pathlib import Path

from engine.memory import Memory
from engine.reflect.answering import reflect
from engine.reflect.insights import Insights
from engine.reflect.pages import all_pages
from tests.benchmarks.recall_scale import PROJECTS, fill, home_in, report, timed
from tests.conftest import CACHE
from tests.world import World


def write_project(world, sessions):
    for order, session in enumerate(sessions):
        conversation = world.conversation(days_ago=60 - session["day"] - order / 100)
        for turn in session["turns"]:
            conversation.append(conversation.record(turn["role"], [{"type": "text", "text": turn["text"]}]))
    world.sync()


def measure_briefs(folder):
    marks = {"decision in the brief": [], "unrelated and said to be unknown": []}
    for project in PROJECTS:
        world = World(folder / project["project"], CACHE)
        write_project(world, project["sessions"])
        for question in project["questions"]:
            answer = reflect(world.bank, question["prompt"])
            if question["kind"] == "unrelated":
                marks["unrelated and said to be unknown"].append(not answer.known)
            else:
                found = any(word.lower() in answer.text.lower() for word in question["decision"])
                marks["decision in the brief"].append(found)
        world.close()
    for name, each in marks.items():
        print(f"{name}: {sum(each)} of {len(each)}")


def measure_waits(folder, turns):
    fill(folder, turns, 1)
    with Memory(home_in(folder)) as memory:
        bank = memory.bank(1)
        memory.service.settle(bank.id)
        prompts = [question["prompt"] for project in PROJECTS for question in project["questions"]]
        reflect(bank, "warm up")
        report("reflect", [timed(reflect, bank, prompt) for prompt in prompts])
        with memory.database.writing() as connection:  # the worst case for these two: every decision is current
            connection.exec_driver_sql("UPDATE fact SET superseded_by = NULL")
        report("pages", [timed(all_pages, bank) for _ in range(3)])
        report("insights", [timed(Insights(bank).review) for _ in range(3)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20_000)
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as folder:
        measure_briefs(Path(folder))
        measure_waits(Path(folder, "large"), turns)


if __name__ == "__main__":
    main()

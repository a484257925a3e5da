"""What recall finds with each strategy left out, and what the hook would inject.

usage: python -m tests.benchmarks.recall_quality [--locomo FOLDER] [PROJECT.json ...]

The default projects are those that ranking was tuned on. FOLDER holds LoCoMo conversations, one to a file.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from engine.inject.prompts import CANDIDATES, choose
from engine.values import STRATEGIES, Query
from tests.benchmarks.decisions.score import ASKED_ON_DAY, DEVELOPMENT, HITS, line, mark
from tests.conftest import CACHE
from tests.world import DAY, World

SETTINGS = {"all four": STRATEGIES} | {
    f"without {left_out}": tuple(each for each in STRATEGIES if each != left_out) for left_out in STRATEGIES
}
marks = defaultdict(lambda: defaultdict(list))


@contextmanager
def new_world():
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder), CACHE)) as world:
        yield world


def write(world, turns, start):
    """Returns each turn's uuid."""
    conversation = world.conversation(days_ago=(time.time() - start) / DAY)
    records = [conversation.record(role, [{"type": "text", "text": text}]) for role, text in turns]
    conversation.append(*records)
    return [record["uuid"] for record in records]


def judge(question, lines, scores):
    for measure, passed in mark(question, lines).items():
        scores[measure].append(passed)


def score_project(world, project):
    for number, session in enumerate(project["sessions"]):
        start = time.time() - (ASKED_ON_DAY - session["day"]) * DAY + number * 1200
        write(world, [(turn["role"], turn["text"]) for turn in session["turns"]], start)
    world.sync()
    bank = world.bank
    for question in project["questions"]:
        injection = choose(bank.recall(Query(question["prompt"], CANDIDATES)).hits)
        if question["kind"] == "unrelated":
            marks["hook"]["silent"].append(not injection.text)
            continue
        judge(question, injection.text.splitlines(), marks["hook"])
        marks["hook"]["facts"].append(len(injection.hits))
        for name, strategies in SETTINGS.items():
            facts = [hit.fact for hit in bank.recall(Query(question["prompt"], HITS, strategies=strategies)).hits]
            judge(question, [line(fact.text, fact.reason) for fact in facts], marks[name])


def score_locomo(world, talk):
    labels = {}
    for name in [name for name in talk if f"{name}_date_time" in talk]:
        start = datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        roles = {talk["speaker_a"]: "user", talk["speaker_b"]: "assistant"}
        turns = [(roles[t["speaker"]], f"{t['speaker']}: {t['text']} {t.get('blip_caption', '')}") for t in talk[name]]
        labels |= zip(write(world, turns, start.timestamp()), (turn["dia_id"] for turn in talk[name]), strict=True)
    world.sync()
    bank, known = world.bank, set(labels.values())
    for question in talk["qa"]:
        if question["category"] == 5 or not question["evidence"] or not known.issuperset(question["evidence"]):
            continue  # category 5 has no answer
        for name, strategies in SETTINGS.items():
            hits = bank.recall(Query(question["question"], 30, strategies=strategies)).hits
            found = list(dict.fromkeys(labels[turn] for hit in hits for turn in hit.fact.source.turns))
            for depth in (5, 10):
                marks[name][f"R@{depth}"].append(mean(label in found[:depth] for label in question["evidence"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", type=Path, default=DEVELOPMENT)
    parser.add_argument("--locomo", type=Path)
    given = parser.parse_args()
    for score, paths in ((score_project, given.projects), (score_locomo, given.locomo and given.locomo.glob("*.json"))):
        for path in paths or ():
            with new_world() as world:
                score(world, json.loads(path.read_bytes()))
    for name, scores in marks.items():
        print(f"{name}:", ", ".join(f"{measure} {mean(each):.2f} of {len(each)}" for measure, each in scores.items()))


if __name__ == "__main__":
    main()

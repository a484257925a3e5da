"""Days later, does a decision come back with its reason, and the newer one first? Asks through the command line.

usage: python -m tests.benchmarks.decisions.score [-v] [PROJECT ...]

The projects beside this file are model-labelled. The two `held_out` ones are left out unless named: they are for a
final score, and stop being one once anything is tuned on them.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from tests.conftest import CACHE
from tests.world import World

FOLDER = Path(__file__).parent
DEVELOPMENT = sorted(path for path in FOLDER.glob("*.json") if not path.stem.startswith("held_out"))
HITS = 5
CHARACTERS = 2000  # of the hits, joined: about what an agent is handed
ASKED_ON_DAY = 60
MEASURES = ("decision", "reason", "newer first")


def ask(project):
    """Each question that has an answer, with the lines that recall gives for it."""
    questions = [each for each in project["questions"] if each["kind"] != "unrelated"]
    with tempfile.TemporaryDirectory() as home:
        world = World(Path(home), CACHE)
        for session in project["sessions"]:
            conversation = world.conversation(days_ago=ASKED_ON_DAY - session["day"])
            conversation.append(*(conversation.record(turn["role"], turn["text"]) for turn in session["turns"]))
        world.run("sync")
        prompts = "".join(" ".join(each["prompt"].split()) + "\n" for each in questions)
        answers = world.run("recall", "--json", "--limit", str(HITS), "-", stdin=prompts).stdout.splitlines()
    for question, answer in zip(questions, answers, strict=True):
        yield question, [line(each["text"], each["reason"]) for each in json.loads(answer)["results"]]


def line(text, reason):
    return " ".join(f"{text} {reason or ''}".split())


def mark(question, lines):
    lines = "\n".join(lines)[:CHARACTERS].lower().splitlines()

    def first(key):
        holding = (n for n, each in enumerate(lines) if any(words.lower() in each for words in question[key]))
        return next(holding, len(lines))

    found = first("decision") < len(lines)
    marks = {"decision": found}
    if question.get("reason"):
        marks["reason"] = found and first("reason") < len(lines)
    if question["kind"] == "changed":
        marks["newer first"] = found and first("decision") <= first("stale")
    return marks


def show(name, passed, asked):
    print(
        f"{name:12}", *(f"{each} {passed[each]}/{asked[each]} = {passed[each] / asked[each]:.2f} " for each in MEASURES)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="*", default=[path.stem for path in DEVELOPMENT])
    parser.add_argument("-v", "--verbose", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    all_passed, all_asked = Counter(), Counter()
    for name in arguments.projects:
        passed, asked = Counter(), Counter()
        for question, lines in ask(json.loads((FOLDER / f"{name}.json").read_bytes())):
            marks = mark(question, lines)
            passed.update(each for each in marks if marks[each])
            asked.update(list(marks))
            if arguments.verbose and not all(marks.values()):
                print(question["id"], marks, question["prompt"], *lines, sep="\n    ")
        show(name, passed, asked)
        all_passed, all_asked = all_passed + passed, all_asked + asked
    show("all", all_passed, all_asked)


if __name__ == "__main__":
    main()

"""What extraction and reflect make of a real model's replies. It sends the start of a sample project to that server.

usage: python -m tests.benchmarks.reflect_model BASE_URL [--model NAME] [--conversations N] [--questions N] [-v]
"""

import argparse
import tempfile
from pathlib import Path

from engine.llm.desk import LlmDesk
from engine.llm.model import Llm
from engine.llm.options import save_options
from engine.llm.provider import LlmError
from engine.progress import quietly
from engine.reflect.answering import reflect
from tests.benchmarks.recall_scale import PROJECTS
from tests.benchmarks.reflect import write_project
from tests.conftest import CACHE
from tests.world import World


def show_replies():
    ask = Llm.ask

    def printed(*arguments):
        print(f"    reply: {(reply := ask(*arguments))!r}", flush=True)
        return reply

    Llm.ask = printed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("--model", default="openai/local")
    parser.add_argument("--conversations", type=int, default=3)
    parser.add_argument("--questions", type=int, default=4)
    parser.add_argument("-v", "--verbose", action="store_true", help="print each reply")
    options = parser.parse_args()
    if options.verbose:
        show_replies()
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), CACHE)
        write_project(world, PROJECTS[0]["sessions"][: options.conversations])
        before = {fact.text for fact in world.facts()}
        save_options(world.home, enabled=True, model=options.model, base_url=options.base_url, timeout_seconds=300)
        desk = LlmDesk(world.bank)
        desk.approve(estimate := desk.estimate())
        try:
            print(desk.extract(quietly))
        except LlmError as error:
            print(error)
        print(f"tokens: {estimate.tokens} estimated, {desk.status().total.tokens} used")
        for fact in world.facts():
            if fact.text not in before:
                print(f"{fact.kind}: {fact.text} (why: {fact.reason})")
        for question in PROJECTS[0]["questions"][: options.questions]:
            answer = reflect(world.bank, question["prompt"])
            print(f"{question['prompt']}\n  {answer.by}: {answer.text[:200]!r} {answer.notices}", flush=True)
        world.close()


if __name__ == "__main__":
    main()

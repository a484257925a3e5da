"""Trains the classifier that says what a sentence does when it is read alone."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from engine.retain.extract.features import features
from engine.retain.extract.layout import Sentence, read_exchanges, spoken
from engine.retain.extract.options import read_pick
from engine.retain.extract.reader import SCALE
from training.dialogues import Project
from training.regression import Matrix, fit_softmax

EXAMPLES = Path(__file__).with_name("examples")
PENALTY = 2.0
CUE_EMPHASIS = 1.5  # a cue stands for many words, so it is penalised less than one word
# What may follow a comma without changing what a user's sentence does.
_RUN_ONS = {
    "decision": ["reason"],
    "rule": ["reason"],
    "problem": ["problem", "reason"],
    "reason": ["reason"],
    "task": ["task"],
}
# The labels that a dialogue's tag allows. The first tag that a sentence has counts, and "" stands for none.
_ALLOWED = {
    "user": {
        "r": "rule",
        "d": "decision",
        "y": "accept decision task",
        "w": "reason problem context",
        "s": "problem task question context",
        "": "problem task question musing accept reject chat context",
    },
    "agent": {
        "d": "proposal",
        "c": "cause",
        "f": "remedy",
        "w": "observation cause",
        "": "proposal offer question cause report progress observation",
    },
}
_features = cache(features)


def train_acts(projects: Sequence[Project]) -> dict[str, Any]:
    trained = {role: _train(*_sentences(role, projects)) for role in _ALLOWED}
    return trained | {"reply": _train(["confirms", "other"], _replies(projects))}


def _sentences(role: str, projects: Sequence[Project]) -> tuple[list[str], dict[str, str]]:
    examples = _read_examples(role)
    labels = sorted(set(examples.values()))
    examples |= _run_on(examples)
    for project in projects:
        told = [each for each in spoken(list(project.tags)) if each.role == role and not read_pick(each.text)]
        examples = {each.text: _allowed(project, each) for each in told} | examples
    return labels, examples


def _replies(projects: Sequence[Project]) -> dict[str, str]:
    """How the agent opens its reply, by whether the user had just settled something."""
    examples: dict[str, str] = {}
    for project in projects:
        for turns, sentences in project.conversations:
            for exchange in read_exchanges(turns, sentences):
                settled = any(project.facts(each, "dry") - {0} for each in exchange.said)
                examples |= {each.text: "confirms" if settled else "other" for each in exchange.confirmation}
    return examples


def _train(labels: list[str], examples: dict[str, str]) -> dict[str, Any]:
    allowed = np.array([[label in own.split() for label in labels] for own in examples.values()], np.float32)
    return {"labels": labels, "weights": _fit([sorted(_features(each)) for each in examples], allowed)}


def _allowed(project: Project, sentence: Sentence) -> str:
    allowed = _ALLOWED[sentence.role]
    if sentence.role == "agent" and sentence.form == "item":
        return allowed[""]  # an option is a proposal only by its place in a list
    if sentence.role == "user" and project.is_afterthought(sentence):
        return "reason"
    return next(labels for tag, labels in allowed.items() if not tag or project.facts(sentence, tag))


def _read_examples(role: str) -> dict[str, str]:
    """Each sentence's label. A line "# label" heads the sentences that have it."""
    examples, label = {}, ""
    for path in sorted(EXAMPLES.glob(f"{role}*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                label = line[2:]
            elif line:
                examples[line] = label
    return examples


def _run_on(examples: dict[str, str]) -> dict[str, str]:
    """Sentences that run on into a second clause, or length and commas alone would pass for signs of a decision."""
    choose = random.Random(0).choice
    pools: dict[tuple[str, bool], list[str]] = {}
    for sentence, label in examples.items():
        pools.setdefault((label, sentence.isascii()), []).append(sentence)
    made = {}
    for sentence, label in examples.items():
        if label in _RUN_ONS and len(sentence.encode()) < 70 and choose([True, False]):
            clause = choose(pools[choose(_RUN_ONS[label]), sentence.isascii()])
            made[sentence.rstrip(".。") + (", " if sentence.isascii() else "、") + clause] = label
    return made


def _fit(seen: Sequence[Sequence[str]], allowed: Matrix) -> dict[str, Any]:
    names = sorted(name for name, count in Counter(name for each in seen for name in each).items() if count > 1)
    place = {name: column for column, name in enumerate(names)}
    emphasis = np.array([[CUE_EMPHASIS if name.isupper() else 1] for name in names], np.float32)
    rows, columns = np.array([(row, place[name]) for row, each in enumerate(seen) for name in each if name in place]).T
    by_column = np.argsort(columns, kind="stable")
    row_starts = np.searchsorted(rows, np.arange(len(seen)))
    column_starts = np.searchsorted(columns[by_column], np.arange(len(names)))
    weights = fit_softmax(
        lambda weights: np.add.reduceat((weights * emphasis).take(columns, axis=0), row_starts),
        lambda errors: np.add.reduceat(errors.take(rows[by_column], axis=0), column_starts) * emphasis,
        allowed,
        PENALTY,
    )
    return dict(zip(names, np.rint(weights * emphasis * SCALE).astype(int).tolist(), strict=True))

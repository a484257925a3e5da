"""Trains the extractor on the model-labelled examples and dialogues beside this file.

usage: python -m training.train [--check]

Writes the weights into the package. With --check, prints cross-validated scores and writes nothing.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from engine.home import Home
from engine.recall.encoder import Encoder, load_encoder
from engine.retain.draft import Embed
from engine.retain.extract.reader import ACTS, JUDGES, Reader
from training.acts import train_acts
from training.check import count, report
from training.dialogues import Project, read_projects
from training.judges import Case, read_bank, replacement_cases, sentence_cases
from training.regression import Matrix, fit_logistic

FOLDS = 5
PENALTIES = {
    "states": 1.5,
    "agrees": 0.5,
    "proposes": 1,
    "explains": 1.5,
    "names": 1.5,
    "causes": 1,
    "fixes": 1,
    "replaces": 1,
}


class Training:
    """The judges learn from a classifier that has not seen the project at hand, or they would trust it too much."""

    def __init__(self, encoder: Encoder) -> None:
        embed = _remembering(encoder.embed)
        self.projects = read_projects()
        self.folds = [self.projects[fold::FOLDS] for fold in range(FOLDS)]
        self.embed = embed
        self.models = {"with model": embed, "without model": None}
        blind = [train_acts(self.without(fold), embed) for fold in self.folds]
        self.acts = {project.name: acts for fold, acts in zip(self.folds, blind, strict=True) for project in fold}
        self.cases = {
            (project.name, model): list(sentence_cases(project, self.reader(project, model)))
            for project in self.projects
            for model in self.models
        }
        judges = self.judges(self.projects)
        self.banks = {
            each.name: read_bank(each, self.reader(each, "with model", judges), encoder) for each in self.projects
        }
        for name, model in self.cases:
            self.cases[name, model] += replacement_cases(self.banks[name], bool(self.models[model]))

    def without(self, fold: Sequence[Project]) -> list[Project]:
        return [project for project in self.projects if project not in fold]

    def reader(self, project: Project, model: str, judges: Any = None) -> Reader:
        return Reader(self.models[model], self.acts[project.name], judges)

    def judges(self, projects: Sequence[Project]) -> dict[str, dict[str, Any]]:
        judges: dict[str, dict[str, Any]] = {}
        for model in self.models:
            for question, cases in _by_question(
                case for each in projects for case in self.cases[each.name, model]
            ).items():
                judges.setdefault(question, {})[model] = fit_logistic(cases, PENALTIES[question])
        return judges

    def check(self) -> None:
        counts: dict[str, Counter[str]] = {model: Counter() for model in self.models}
        for fold in self.folds:
            judges = self.judges(self.without(fold))
            for project in fold:
                for model, embed in self.models.items():
                    reader = self.reader(project, model, judges)
                    counts[model] += count(project, reader, self.banks[project.name], bool(embed), judges)
        for model, total in counts.items():
            print(f"{model}: {report(total)}")

    def write(self) -> None:
        acts = json.dumps(train_acts(self.projects, self.embed), ensure_ascii=False, separators=(",", ":"))
        ACTS.write_text(acts + "\n", encoding="utf-8")
        JUDGES.write_text(json.dumps(self.judges(self.projects), separators=(",", ":")) + "\n", encoding="utf-8")


def _by_question(cases: Iterable[Case]) -> dict[str, list[Any]]:
    grouped: dict[str, list[Any]] = {}
    for question, evidence, answer in cases:
        grouped.setdefault(question, []).append((evidence, answer))
    return grouped


def _remembering(embed: Embed) -> Embed:
    known: dict[str, Matrix] = {}

    def remembered(texts: Sequence[str]) -> Matrix:
        if new := sorted(set(texts) - known.keys()):
            known.update(zip(new, embed(new), strict=True))
        return np.array([known[text] for text in texts])

    return remembered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    training = Training(load_encoder(Home.from_environment().cache))
    if check:
        training.check()
    else:
        training.write()


if __name__ == "__main__":
    main()

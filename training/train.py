"""Trains the extractor on the model-labelled examples and dialogues beside this file.

usage: python -m training.train [--check]

Writes the weights into the package. With --check, prints cross-validated scores and writes nothing.
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

from engine.home import Home
from engine.recall.encoder import Encoder, load_encoder
from engine.retain.extract.reader import ACTS, JUDGES, Reader
from training.acts import train_acts
from training.check import count, report
from training.dialogues import Project, read_projects
from training.judges import Case, offer_cases, read_bank, replacement_cases, sentence_cases
from training.regression import fit_logistic

FOLDS = 5
PENALTY = 1.5
PENALTIES = {"agrees": 0.7, "proposes": 1, "causes": 0.5, "explains": 3, "names": 3}


class Training:
    """The judges learn from a classifier that has not seen the project at hand, or they would trust it too much."""

    def __init__(self, encoder: Encoder) -> None:
        self.projects = read_projects()
        self.folds = [self.projects[fold::FOLDS] for fold in range(FOLDS)]
        blind = [train_acts(self.without(fold)) for fold in self.folds]
        self.acts = {project.name: acts for fold, acts in zip(self.folds, blind, strict=True) for project in fold}
        self.cases: dict[str, list[Case]] = {project.name: [] for project in self.projects}
        self.judges: dict[str, Any] = {}
        self._learn(lambda project: offer_cases(project, self.reader(project, self.judges)))
        self._learn(lambda project: sentence_cases(project, self.reader(project, self.judges)))
        self.banks = {each.name: read_bank(each, self.reader(each, self.judges), encoder) for each in self.projects}
        self._learn(lambda project: replacement_cases(self.banks[project.name]))

    def _learn(self, cases_of: Callable[[Project], Iterable[Case]]) -> None:
        new = {project.name: list(cases_of(project)) for project in self.projects}
        self.judges |= _fit_judges(new.values())
        for name, cases in new.items():
            self.cases[name] += cases

    def without(self, fold: Sequence[Project]) -> list[Project]:
        return [project for project in self.projects if project not in fold]

    def reader(self, project: Project, judges: Any) -> Reader:
        return Reader(self.acts[project.name], judges)

    def blind_judges(self, fold: Sequence[Project]) -> dict[str, Any]:
        return _fit_judges(self.cases[each.name] for each in self.without(fold))

    def check(self) -> None:
        counts: Counter[str] = Counter()
        for fold in self.folds:
            judges = self.blind_judges(fold)
            for project in fold:
                counts += count(project, self.reader(project, judges), self.banks[project.name], judges)
        print(report(counts))

    def write(self) -> None:
        for path, weights in ((ACTS, train_acts(self.projects)), (JUDGES, self.judges)):
            path.write_text(json.dumps(weights, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


def _fit_judges(projects: Iterable[list[Case]]) -> dict[str, Any]:
    grouped: dict[str, list[Any]] = {}
    for question, evidence, answer in chain.from_iterable(projects):
        grouped.setdefault(question, []).append((evidence, answer))
    return {question: fit_logistic(cases, PENALTIES.get(question, PENALTY)) for question, cases in grouped.items()}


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

"""Trains the sentence classifier on the model-labelled examples beside this file.

usage: python training/train.py [--check]

Writes the weights into the package. With --check, prints five-fold cross-validated accuracy and writes nothing.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.home import Home
from engine.recall.encoder import load_encoder
from engine.retain.draft import Embed
from engine.retain.extract.classifier import MEANING_SHARE, SCALE, WEIGHTS, WORDING_SHARE
from engine.retain.extract.features import features

EXAMPLES = Path(__file__).with_name("examples")
WORDING_PENALTY = 1.5
MEANING_PENALTY = 0.03
CUE_EMPHASIS = 2.0  # a cue stands for many words, so it is penalised less than one word
STEPS = 150
FOLDS = 5
# What may follow a comma without changing what a user's sentence does.
RUN_ONS = {
    "decision": ["reason"],
    "rule": ["reason"],
    "problem": ["problem", "reason"],
    "reason": ["reason"],
    "task": ["task"],
}

Matrix = NDArray[np.float32]


def read_examples(role: str) -> dict[str, str]:
    """Each sentence's label. A line "# label" heads the sentences that have it."""
    examples, label = {}, ""
    for path in sorted(EXAMPLES.glob(f"{role}*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("# "):
                label = line[2:]
            elif line:
                examples[line] = label
    return examples


def run_on(examples: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Sentences that run on into a second clause, with their label and first clause.

    Without these, length and commas alone would pass for the signs of a decision.
    """
    choose = random.Random(0).choice
    pools: dict[tuple[str, bool], list[str]] = {}
    for sentence, label in examples.items():
        pools.setdefault((label, sentence.isascii()), []).append(sentence)
    made = {}
    for sentence, label in examples.items():
        if label in RUN_ONS and len(sentence.encode()) < 70 and choose([True, False]):
            clause = choose(pools[choose(RUN_ONS[label]), sentence.isascii()])
            made[sentence.rstrip(".。") + (", " if sentence.isascii() else "、") + clause] = label, sentence
    return made


def fit(inputs: Matrix, targets: Matrix, penalty: float) -> Matrix:
    """Softmax regression by Adam, with one row of weights for each column of the inputs."""
    weights = np.zeros((inputs.shape[1], targets.shape[1]), np.float32)
    mean, square = weights.copy(), weights.copy()
    for step in range(1, STEPS + 1):
        odds = np.exp(inputs @ weights)
        gradient = inputs.T @ (odds / odds.sum(axis=1, keepdims=True) - targets) + penalty * weights
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = 0.2 * (1 - step / STEPS)
        weights -= rate * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return weights


class Training:
    def __init__(self, role: str, embed: Embed) -> None:
        examples = read_examples(role)
        folds = {sentence: place % FOLDS for place, sentence in enumerate(examples)}
        self.written = len(examples)
        for sentence, (label, origin) in run_on(examples).items():
            examples[sentence], folds[sentence] = label, folds[origin]
        self.folds = np.array(list(folds.values()))
        self.labels = sorted(set(examples.values()))
        self.targets = np.array([[own == label for label in self.labels] for own in examples.values()], np.float32)
        seen = [set(features(sentence)) for sentence in examples]
        self.names = sorted(
            name for name, count in Counter(name for each in seen for name in each).items() if count > 1
        )
        self.emphasis = np.array([CUE_EMPHASIS if name.isupper() else 1 for name in self.names], np.float32)
        self.wording = np.array([[name in each for name in self.names] for each in seen], np.float32)
        self.vectors = embed(list(examples))

    def fit(self, rows: NDArray[np.bool_]) -> tuple[Matrix, Matrix]:
        wording = fit(self.wording[rows] * self.emphasis, self.targets[rows], WORDING_PENALTY) * self.emphasis[:, None]
        centre = self.vectors[rows].mean(axis=0)
        meaning = fit(_with_bias(self.vectors[rows] - centre), self.targets[rows], MEANING_PENALTY)
        meaning[-1] -= centre @ meaning[:-1]
        return wording, meaning

    def weights(self) -> dict[str, object]:
        wording, meaning = (np.rint(part * SCALE).astype(int) for part in self.fit(np.ones(len(self.targets), bool)))
        by_name = dict(zip(self.names, wording.tolist(), strict=True))
        return {"labels": self.labels, "wording": by_name, "meaning": meaning.T.tolist()}

    def accuracy(self) -> dict[str, float]:
        by_wording, by_meaning = np.zeros_like(self.targets), np.zeros_like(self.targets)
        for fold in range(FOLDS):
            held = self.folds == fold
            wording, meaning = self.fit(~held)
            by_wording[held] = self.wording[held] @ wording
            by_meaning[held] = _with_bias(self.vectors[held]) @ meaning
        both = WORDING_SHARE * by_wording + MEANING_SHARE * by_meaning
        scores = {"wording": by_wording, "meaning": by_meaning, "both": both}
        right = {name: each.argmax(1) == self.targets.argmax(1) for name, each in scores.items()}
        return {name: float(each[: self.written].mean()) for name, each in right.items()}


def _with_bias(vectors: Matrix) -> Matrix:
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    embed = load_encoder(Home.from_environment().cache).embed
    trainings = {role: Training(role, embed) for role in ("user", "agent")}
    if check:
        for role, training in trainings.items():
            print(role, training.written, *(f"{name} {share:.2f}" for name, share in training.accuracy().items()))
    else:
        weights = {role: training.weights() for role, training in trainings.items()}
        WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

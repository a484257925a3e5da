"""The learned parts of extraction. `training/train.py` makes their weights.

A classifier says what a sentence does when read alone. Judges then weigh that with what the conversation adds.
"""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from engine.pacing import give_way
from engine.retain.extract.features import features

ACTS = Path(__file__).with_name("acts.json")
JUDGES = Path(__file__).with_name("judges.json")
SCALE = 100  # the classifier's weights are stored as whole hundredths

Voice = Literal["user", "agent", "reply"]  # a reply is read only for whether it confirms a decision
Acts = Mapping[str, float]  # the probability of each label
Evidence = dict[str, float]


@cache
def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def log_odds(probability: float) -> float:
    """Bounded, so that no single opinion can overrule all the others."""
    return math.log((probability + 0.01) / (1.01 - probability))


def crossed(name: str, evidence: Mapping[str, float]) -> Evidence:
    """The same evidence under other names, so that it gets weights of its own."""
    return {f"{name} {key}": value for key, value in evidence.items()}


class Reader:
    """Training passes weights that have not seen the text at hand."""

    def __init__(self, acts: Any = None, judges: Any = None) -> None:
        self._acts = acts or _load(ACTS)
        self._judges = judges
        self._features = cache(features)
        self._known: dict[tuple[Voice, str], Acts] = {}

    def acts(self, voice: Voice, sentence: str) -> Acts:
        if not (known := self._known.get((voice, sentence))):
            give_way()
            rows = filter(None, map(self._acts[voice]["weights"].get, self._features(sentence)))
            odds = [math.exp(sum(column) / SCALE) for column in zip(*rows, strict=True)]
            total = sum(odds)
            known = {label: odd / total for label, odd in zip(self._acts[voice]["labels"], odds, strict=True)}
            self._known[voice, sentence] = known
        return known

    def judge(self, question: str, evidence: Evidence) -> float:
        return judge(question, evidence, self._judges)


def judge(question: str, evidence: Evidence, judges: Any = None) -> float:
    """The probability that the answer is yes, by logistic regression."""
    weights = (judges or _load(JUDGES))[question]
    score = weights["bias"] + sum([weights.get(name, 0) * value for name, value in evidence.items() if value])
    return (1 + math.tanh(score / 2)) / 2

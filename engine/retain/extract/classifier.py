"""Says what a sentence does in the conversation. `training/train.py` makes the weights."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from engine.retain.draft import Embed
from engine.retain.extract.features import features
from engine.values import Role

WEIGHTS = Path(__file__).with_name("weights.json")
SCALE = 100  # weights are stored as whole hundredths
# How far each opinion counts when there are two. Chosen by cross-validation.
WORDING_SHARE = 0.65
MEANING_SHARE = 0.7
MAX_EMBEDDED_CHARACTERS = 300

Acts = Mapping[str, float]  # the probability of each label


@dataclass(frozen=True, slots=True)
class _Weights:
    labels: list[str]
    wording: dict[str, list[int]]  # by feature, one weight for each label
    meaning: list[list[int]]  # by label, one weight for each dimension of the embedding and then the bias


@cache
def _weights() -> dict[str, _Weights]:
    return {role: _Weights(**weights) for role, weights in json.loads(WEIGHTS.read_bytes()).items()}


class Classifier:
    def __init__(self, role: Role, embed: Embed | None) -> None:
        self._weights = _weights()[role]
        self._embed = embed
        self._known: dict[str, Acts] = {}

    def prepare(self, sentences: Iterable[str]) -> None:
        """Classifies in one batch what will be asked for."""
        new = [sentence for sentence in dict.fromkeys(sentences) if sentence not in self._known]
        scores = [self._by_wording(sentence) for sentence in new]
        if self._embed and new:
            import numpy as np

            meaning = np.array(self._weights.meaning) / SCALE
            vectors = self._embed([sentence[:MAX_EMBEDDED_CHARACTERS] for sentence in new])
            by_meaning = vectors @ meaning[:, :-1].T + meaning[:, -1]
            scores = (WORDING_SHARE * np.array(scores) + MEANING_SHARE * by_meaning).tolist()
        for sentence, row in zip(new, scores, strict=True):
            odds = [math.exp(score) for score in row]
            total = sum(odds)
            self._known[sentence] = {label: odd / total for label, odd in zip(self._weights.labels, odds, strict=True)}

    def __call__(self, sentence: str) -> Acts:
        if sentence not in self._known:
            self.prepare([sentence])
        return self._known[sentence]

    def _by_wording(self, sentence: str) -> list[float]:
        rows = filter(None, map(self._weights.wording.get, features(sentence)))
        return [sum(column) / SCALE for column in zip(*rows, strict=True)]

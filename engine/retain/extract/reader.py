"""The learned parts of extraction. `training/train.py` makes their weights.

A classifier says what a sentence does when read alone. Judges then weigh that with what the conversation adds.
"""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from engine.pacing import give_way
from engine.retain.draft import Embed
from engine.retain.extract.features import features

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

ACTS = Path(__file__).with_name("acts.json")
JUDGES = Path(__file__).with_name("judges.json")
SCALE = 100  # the classifier's weights are stored as whole hundredths
# How far each opinion counts when there are two.
WORDING_SHARE = 0.8
MEANING_SHARE = 0.6
MAX_EMBEDDED_CHARACTERS = 200
# The default model's cosine between unrelated sentences, and how far above it related ones are.
_CHANCE, _RELATED = 0.55, 0.15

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
    """`embed` must be the default model's. Training passes weights that have not seen the text at hand."""

    def __init__(self, embed: Embed | None, acts: Any = None, judges: Any = None) -> None:
        self._embed = embed
        self._acts = acts or _load(ACTS)
        self._judges = judges
        self._vectors: dict[str, NDArray[np.float32]] = {}
        self._scores: dict[tuple[Voice, str], list[float]] = {}
        self._known: dict[tuple[Voice, str, bool], Acts] = {}
        self._meaning: dict[Voice, NDArray[np.float32]] = {}

    def prepare(self, sentences: Iterable[str]) -> None:
        """Embeds in one batch what will be asked for."""
        if self._embed and (new := [each for each in dict.fromkeys(sentences) if each not in self._vectors]):
            self._vectors.update(zip(new, self._embed([each[:MAX_EMBEDDED_CHARACTERS] for each in new]), strict=True))

    def acts(self, voice: Voice, sentence: str, closely: bool = True) -> Acts:
        """Unless read `closely`, a sentence is judged by its wording alone, which is many times quicker."""
        key = voice, sentence, closely
        if key not in self._known:
            give_way()
            scores = self._by_wording(voice, sentence)
            if closely and self._embed:
                opinions = zip(scores, self._by_meaning(voice, sentence), strict=True)
                scores = [WORDING_SHARE * wording + MEANING_SHARE * meaning for wording, meaning in opinions]
            odds = [math.exp(score) for score in scores]
            total = sum(odds)
            self._known[key] = {
                label: odd / total for label, odd in zip(self._acts[voice]["labels"], odds, strict=True)
            }
        return self._known[key]

    def closeness(self, one: str, other: str) -> float:
        """About 0 for unrelated sentences and without the model, and 1 for related ones."""
        if not self._embed:
            return 0.0
        self.prepare([one, other])
        return (float(self._vectors[one] @ self._vectors[other]) - _CHANCE) / _RELATED

    def judge(self, question: str, evidence: Evidence) -> float:
        return judge(question, evidence, bool(self._embed), self._judges)

    def _by_wording(self, voice: Voice, sentence: str) -> list[float]:
        if (voice, sentence) not in self._scores:
            rows = filter(None, map(self._acts[voice]["wording"].get, features(sentence)))
            self._scores[voice, sentence] = [sum(column) / SCALE for column in zip(*rows, strict=True)]
        return self._scores[voice, sentence]

    def _by_meaning(self, voice: Voice, sentence: str) -> list[float]:
        import numpy as np

        if voice not in self._meaning:
            self._meaning[voice] = np.array(self._acts[voice]["meaning"], np.float32) / np.float32(SCALE)
        self.prepare([sentence])
        weights = self._meaning[voice]  # a row for each label, with the bias last
        return [float(score) for score in weights[:, :-1] @ self._vectors[sentence] + weights[:, -1]]


def judge(question: str, evidence: Evidence, with_model: bool, judges: Any = None) -> float:
    """The probability that the answer is yes, by logistic regression."""
    weights = (judges or _load(JUDGES))[question]["with model" if with_model else "without model"]
    score = weights["bias"] + sum(weights.get(name, 0) * value for name, value in evidence.items())
    return (1 + math.tanh(score / 2)) / 2

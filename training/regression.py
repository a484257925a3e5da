"""The two kinds of regression that training needs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
_STEPS = 120
_NEWTON_STEPS = 9


def fit_softmax(
    forward: Callable[[Matrix], Matrix], backward: Callable[[Matrix], Matrix], allowed: Matrix, penalty: float
) -> Matrix:
    """By Adam. `forward` multiplies by the inputs and `backward` by their transpose.

    An example may allow several labels, when all that is known is what it is not.
    """
    weights = np.zeros_like(backward(allowed))
    mean, square = weights.copy(), weights.copy()
    for step in range(1, _STEPS + 1):
        odds = np.exp(forward(weights))
        errors = odds / odds.sum(axis=1, keepdims=True) - odds * allowed / (odds * allowed).sum(axis=1, keepdims=True)
        gradient = backward(errors) + penalty * weights
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = 0.2 * (1 - step / _STEPS)
        weights -= rate * (mean / (1 - 0.9**step)) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return weights


def fit_logistic(cases: Sequence[tuple[Mapping[str, float], bool]], penalty: float) -> dict[str, float]:
    """By Newton's method."""
    names = ["bias", *sorted({name for evidence, _ in cases for name, value in evidence.items() if value})]
    columns = {name: column for column, name in enumerate(names)}
    inputs = np.zeros((len(cases), len(names)))
    for row, (evidence, _) in zip(inputs, cases, strict=True):
        given = {columns[name]: value for name, value in {"bias": 1, **evidence}.items() if value}
        row[list(given)] = list(given.values())
    answers = np.array([answer for _, answer in cases], np.float64)
    penalties = np.array([0.01, *[penalty] * (len(names) - 1)])
    weights = np.zeros(len(names))
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ weights / 2)) / 2
        curvature = (inputs.T * (chances * (1 - chances))) @ inputs + np.diag(penalties)
        weights -= np.linalg.solve(curvature, inputs.T @ (chances - answers) + penalties * weights)
    return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}

"""Finds where the user changed their mind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.values import Kind

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Candidate:
    id: str
    kind: Kind
    text: str
    reason: str | None
    context: str
    entities: tuple[str, ...]
    said_at: float
    conversation: int


def find_successors(
    candidates: Sequence[Candidate],
    vectors: "NDArray[np.float32]",
    context_vectors: "NDArray[np.float32] | None" = None,
    since: int = 0,
) -> dict[str, str]:
    """Maps a fact's id to that of the fact that directly replaces it. Candidates come oldest first."""
    successors: dict[str, str] = {}
    for newer in range(max(since, 1), len(candidates)):
        closeness = vectors[:newer] @ vectors[newer]
        if closeness.max() > 0.9:
            successors.setdefault(candidates[int(closeness.argmax())].id, candidates[newer].id)
    return successors

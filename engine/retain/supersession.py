"""Finds where the user changed their mind."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.retain.extract import cues
from engine.retain.extract.wording import content_words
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
    import numpy as np

    both = vectors if context_vectors is None else vectors + context_vectors
    both = both - both.sum(axis=0) / (len(both) + 1)
    both /= np.linalg.norm(both, axis=1, keepdims=True)
    words = [content_words(each.text) for each in candidates]
    counts = Counter(word for each in words for word in each)
    successors: dict[str, str] = {}
    for newer in range(max(since, 1), len(candidates)):
        later = candidates[newer]
        if cues.EXCEPTION.search(f"{later.text} {later.reason}"):
            continue
        closeness = both[:newer] @ both[newer]
        for older in np.argsort(-closeness)[:5]:
            shared = sum(counts[word] <= 3 for word in words[older] & words[newer])
            closeness[older] += min(shared, 2) * (0.1 if cues.RETIRING.search(later.text) else 0.03)
            closeness[older] -= candidates[older].conversation == later.conversation
        if closeness.max() > 0.24:
            successors.setdefault(candidates[int(closeness.argmax())].id, later.id)
    return successors

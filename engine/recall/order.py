"""Keeps an old answer from leading a newer one, where no link says that the one replaced the other."""

import numpy as np

from engine.recall.arrays import Floats, Ints, dots
from engine.recall.catalog import Catalog

_LEADERS = 5
_ALIKE = 0.3  # a centred cosine
_CONTEST = 4.0  # points behind, past which a fact is no answer to the same question
_LATER_SECONDS = 3600
_JUST_BEHIND = 0.01


def newer_first(catalog: Catalog, places: Ints, scores: Floats, centred: Floats) -> Floats:
    """What puts a leading decision just behind a later one that is much like it. Both stay among the leaders."""
    leaders = np.argsort(-scores)[:_LEADERS]
    rivals = leaders[~catalog.notes[places[leaders]]]
    rivals = rivals[np.argsort(-catalog.said_at[places[rivals]])]
    alike, said_at, lowered = dots(centred[rivals], centred[rivals]), catalog.said_at[places[rivals]], scores.copy()
    for older, own in enumerate(rivals):
        newer = (alike[older] > _ALIKE) & (said_at > said_at[older] + _LATER_SECONDS)
        newer &= scores[rivals] > scores[own] - _CONTEST
        if not catalog.replaced[places[own]]:
            lowered[own] = min(lowered[own], lowered[rivals[newer]].min(initial=np.inf) - _JUST_BEHIND)
    return lowered - scores

"""Keeps an old answer from leading a newer one, where no link says that the one replaced the other."""

import numpy as np

from engine.recall.arrays import Floats, Ints, dots
from engine.recall.catalog import Catalog

_LEADERS = 2
_UNLIKE = 0.1  # a centred cosine
_REACH = 20.0  # the points behind that a later decision may be, for each unit of cosine past that
_LATER_SECONDS = 3600
_JUST_AHEAD = 0.01


def newer_first(catalog: Catalog, places: Ints, scores: Floats, centred: Floats) -> Floats:
    """What lifts, above each leading fact, the later decision that most probably revisits it.

    Nothing is hidden by that, so it can be bolder than a link.
    """
    said_at, lifted = catalog.said_at[places], scores.copy()
    for older in np.argsort(-scores)[:_LEADERS]:
        later = ~catalog.notes[places] & (said_at > said_at[older] + _LATER_SECONDS)
        alike = np.nan_to_num(dots(centred, centred[[older]])[:, 0])
        claims = np.where(later & (alike > _UNLIKE), _REACH * (alike - _UNLIKE) - (scores[older] - scores), 0)
        if claims.max() > 0 and not catalog.replaced[places[older]]:
            lifted[claims.argmax()] = max(lifted[claims.argmax()], scores[older] + _JUST_AHEAD)
    return lifted - scores

"""Keeps an old answer from leading a newer one, where no link says that the one replaced the other."""

import numpy as np

from engine.recall.arrays import Floats, Ints, best, dots
from engine.recall.catalog import Catalog

_LEADERS = 3
_CLAIMANTS = 4
_LATER_SECONDS = 3600
_DAY = 86_400
_JUST_AHEAD = 0.01

# The log odds that a later decision revisits a leading fact, from a logistic fit. Cosines are centred.
_BASE = -6.6
_ALIKE = 23.0
_ITS_NEAREST = -10.0  # the later one's cosine with the earlier decision nearest to it
_LEADERS_NEAREST = -7.0  # the leader's, with the nearest later one
_BEHIND = -0.13  # for each point of score that it is behind the leader
_TRAILING = -1.0  # for each point that the leader is behind the very best
_RULE = -1.2  # rules are seldom revisited, and seldom revisit
_APART = 1.0  # for each e-fold in the days between them, up to `_LONG_AGO`
_LONG_AGO = 30
_THOROUGH = -1.2  # for each e-fold in the leader's length: what was decided in passing is the likelier to change
_USUAL_BYTES = 150
_WORTH_LIFTING = -3.7


def newer_first(catalog: Catalog, places: Ints, scores: Floats, centred: Floats) -> Floats:
    """What lifts, above each leading fact, the later decision that most probably revisits it.

    Nothing is hidden by that, so it can be bolder than a link.
    """
    lifts = np.zeros_like(scores)
    settled = np.flatnonzero(~catalog.notes[places] & ~np.isnan(centred[:, 0]))
    said_at, rules, vectors = catalog.said_at[places], catalog.rules[places], centred[settled]
    for older in np.argsort(-scores)[:_LEADERS]:
        if catalog.replaced[places[older]] or np.isnan(centred[older, 0]):
            continue
        seconds = said_at[settled] - said_at[older]
        alike = dots(vectors, centred[[older]])[:, 0] * (seconds > _LATER_SECONDS)
        claimants = best(alike * (scores[settled] <= scores[older]), _CLAIMANTS)
        if not len(claimants):
            continue
        newer = settled[claimants]
        earlier = said_at[settled, None] < said_at[newer] - _LATER_SECONDS
        odds = _BASE + _ALIKE * alike[claimants] + _LEADERS_NEAREST * alike.max()
        odds += _ITS_NEAREST * np.maximum((dots(vectors, centred[newer]) * earlier).max(axis=0), alike[claimants])
        odds += _BEHIND * (scores[older] - scores[newer]) + _TRAILING * (scores.max() - scores[older])
        odds += _RULE * (rules[older] | rules[newer])
        odds += _APART * np.log1p(np.minimum(seconds[claimants] / _DAY, _LONG_AGO))
        odds += _THOROUGH * np.log(np.clip(catalog.bytes[places[older]] / _USUAL_BYTES, 0.3, 3))
        if odds.max() > _WORTH_LIFTING:
            lifted = newer[odds.argmax()]
            lifts[lifted] = max(lifts[lifted], scores[older] + _JUST_AHEAD - scores[lifted])
    return lifts

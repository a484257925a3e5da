"""The temporal strategy: how near each fact was said to the times that a query names."""

from collections.abc import Sequence
from datetime import date, datetime, time

import numpy as np

from engine.recall.arrays import Floats
from engine.recall.catalog import Catalog
from engine.recall.periods import Period

_DAY = 86_400
_YEAR_DAYS = 365.2425
_EARLY_DAYS = 1
_LATE_DAYS = 4  # things are told after they happen
_MOST_PERIODS = 4  # a text that names more is a pasted log


def timeliness(catalog: Catalog, periods: Sequence[Period]) -> Floats:
    """1 within a period, fading outside it."""
    nearness = np.zeros(len(catalog), np.float32)
    distinct = set(periods)
    for period in distinct if len(distinct) <= _MOST_PERIODS else ():
        days = (catalog.said_at - _midnight(period.first)) / _DAY
        if period.yearly:
            days = (days + _YEAR_DAYS / 2) % _YEAR_DAYS - _YEAR_DAYS / 2
        early = -days / (_EARLY_DAYS + period.vagueness)
        late = (days - (period.last - period.first).days - 1) / (_LATE_DAYS + period.vagueness)
        distance = np.clip(np.maximum(early, late), 0, 4)
        np.maximum(nearness, np.where(distance < 3, np.exp(-distance), 0), out=nearness)
    return nearness


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp()

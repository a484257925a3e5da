"""Dates as people type them into a filter."""

import re
import time
from datetime import datetime, timedelta

from engine.errors import InvalidInputError
from engine.text import fold

_DAY = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?|(\d\d)(\d\d))")
_AGO = re.compile(r"(\d{1,5}) ?([hdw])")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def parse_moment(text: str, end_of_day: bool = False) -> float:
    """A local day, an ISO time, or an age such as 7d. Day-first and month-first dates are ambiguous, and refused."""
    spelt = fold(text)
    try:
        if ago := _AGO.fullmatch(spelt):
            return time.time() - int(ago[1]) * _SECONDS[ago[2]]
        if day := _DAY.fullmatch(spelt):
            year, month, date = map(int, filter(None, day.groups()))
            return (datetime(year, month, date) + timedelta(days=end_of_day)).timestamp()  # noqa: DTZ001 - local
        return datetime.fromisoformat(spelt.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InvalidInputError(
            f"{text!r} is not a date; write the year first, as in 2027-01-31, or an age, as in 7d"
        ) from None

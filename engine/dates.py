"""Dates as people type them into a filter, and as they are shown."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from engine.errors import InvalidInputError
from engine.text import fold

_DAY = re.compile(r"(\d{4})(?:[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?|(\d\d)(\d\d))")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_AGO = re.compile(r"(\d{1,5}) ?([hdw])")
_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}


def local_day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def parse_moment(text: str, end_of_day: bool = False) -> float:
    """A local day, an ISO time, or an age such as 7d. A date such as 01/02/2027 is ambiguous, and refused."""
    spelt = fold(text)
    try:
        if ago := _AGO.fullmatch(spelt):
            return time.time() - int(ago[1]) * _SECONDS[ago[2]]
        if day := _DAY.fullmatch(spelt):
            year, month, date = map(int, filter(None, day.groups()))
            return (datetime(year, month, date) + timedelta(days=end_of_day)).timestamp()  # noqa: DTZ001 - local
        for pattern in _NAMED_MONTHS:
            with suppress(ValueError):
                named = datetime.strptime(" ".join(re.split(r"[\s,./-]+", spelt)), pattern)  # noqa: DTZ007 - local
                return (named + timedelta(days=end_of_day)).timestamp()
        return datetime.fromisoformat(spelt.upper()).timestamp()
    except (ValueError, OverflowError):
        raise InvalidInputError(
            f"{text!r} is not a date; write the year first, as in 2027-01-31, or an age, as in 7d"
        ) from None

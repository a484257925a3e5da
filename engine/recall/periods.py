"""Reads the times that a query names, in English and Japanese, as days of the local calendar."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date
    vagueness: float = 0  # in days: "two months ago" is not meant to the day
    yearly: bool = False  # no year was given, so the same days of earlier years may be meant


_MONTHS = ("january february march april may june july august september october november december").split()  # noqa: SIM905
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {
    **{word: count for count, word in enumerate("one two three four five six seven eight nine ten".split(), 1)},  # noqa: SIM905
    **{word: count for count, word in enumerate("一二三四五六七八九十", 1)},
    "a": 1,
    "an": 1,
    "couple": 2,
    "few": 3,
    "several": 4,
    "数": 3,
    "半": 0.5,
    "ひと": 1,
}
_UNITS = {"day": 1, "week": 7, "month": 30, "year": 365, "日": 1, "週": 7, "月": 30, "年": 365}
# (unit, how many back)
_CALENDAR_WORDS = {
    "day before yesterday|一昨日|おととい|おとつい": ("day", 2),
    "yesterday|last night|昨日|きのう|昨夜|昨晩": ("day", 1),
    "today|this morning|this afternoon|tonight|今日|本日|今朝|さっき": ("day", 0),
    "week before last|先々週|先先週": ("week", 2),
    "(?:last|previous) week(?:end)?|先週末?": ("week", 1),
    "this week|今週": ("week", 0),
    "先々月|先先月": ("month", 2),
    "(?:last|previous) month|先月": ("month", 1),
    "this month|今月": ("month", 0),
    "一昨年|おととし": ("year", 2),
    "last year|去年|昨年": ("year", 1),
    "this year|今年": ("year", 0),
}
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:{'|'.join(name[:3] for name in _MONTHS)}|sept)\.?)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = r"(?: of)? (?P<unit>day|week|month|year)s?"
_JAPANESE_UNIT = r" ?[かヶケカヵ箇]?(?P<unit>[日週月年])間?"

Reader = Callable[[dict[str, str], date], Period]


def find_periods(query: str, today: date) -> tuple[list[Period], str]:
    """The periods, and the query without the words that named them."""
    periods: list[Period] = []
    rest = unicodedata.normalize("NFKC", query)
    if not _HINT.search(rest.lower()):
        return periods, rest
    for pattern, reader in _READERS:
        for match in list(pattern.finditer(rest)):
            with suppress(ValueError, OverflowError):  # such as 31 February
                periods.append(reader({name: part.lower() for name, part in match.groupdict().items() if part}, today))
                rest = rest[: match.start()] + " " * len(match[0]) + rest[match.end() :]
    return periods, rest


def _calendar_unit(unit: str, back: int, today: date) -> Period:
    if unit == "day":
        return Period(today - timedelta(back), today - timedelta(back))
    if unit == "week":
        monday = today - timedelta(today.weekday() + 7 * back)
        # People also say "last week" of the last seven days or so.
        return Period(
            monday, max(monday + timedelta(6), today - timedelta(4)) if back == 1 else monday + timedelta(6), 2
        )
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        return _month(year, month + 1)
    return Period(date(today.year - back, 1, 1), date(today.year - back, 12, 31))


def _month(year: int, month: int) -> Period:
    return Period(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _dated(parts: dict[str, str], today: date) -> Period:
    if "month" not in parts:
        return _calendar_unit("year", today.year - int(parts["year"]), today)
    name = parts["month"]
    month = int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
    day = int(parts.get("day", 1))
    if "year" in parts or "relative" in parts:
        year = int(parts.get("year") or today.year - (parts["relative"] != "今年"))
    else:
        year = today.year - ((month, day) > (today.month, today.day))
    first = date(year, month, day)
    last = first if "day" in parts else _month(year, month).last
    return Period(first, last, yearly="year" not in parts and "relative" not in parts)


def _days(parts: dict[str, str]) -> int:
    count = parts.get("count", "1")
    return round((int(count) if count.isdigit() else _COUNTS[count]) * _UNITS[parts["unit"]])


def _ago(parts: dict[str, str], today: date) -> Period:
    slack = _UNITS[parts["unit"]] // 4
    day = today - timedelta(_days(parts))
    return Period(day - timedelta(slack), day + timedelta(slack), _days(parts) / 4)


def _within(parts: dict[str, str], today: date) -> Period:
    return Period(today - timedelta(_days(parts)), today)


def _weekday(parts: dict[str, str], today: date) -> Period:
    name = parts["weekday"]
    weekday = _WEEKDAYS.index(name) if name in _WEEKDAYS else "月火水木金土日".index(name)
    back = today.weekday() + 7 - weekday if "week" in parts else (today.weekday() - weekday - 1) % 7 + 1
    return _calendar_unit("day", back, today)


def _patterns() -> Iterator[tuple[str, Reader]]:
    """The more specific first, since each takes its words away from the rest."""
    yield rf"{_YEAR}[-/.](?P<month>[01]?\d)[-/.](?P<day>[0-3]?\d)", _dated
    japanese_year = rf"(?:(?:{_YEAR} ?年|(?P<relative>今年|去年|昨年))の? ?)?"
    yield rf"{japanese_year}(?P<month>[01]?\d) ?月(?: ?(?P<day>[0-3]?\d) ?日)?", _dated
    yield rf"{_DAY}(?: of)? {_MONTH}(?:,? ?{_YEAR})?", _dated
    yield rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _dated
    yield rf"{_MONTH}(?:,| of)? {_YEAR}", _dated
    yield rf"(?:in|during|of|last|this|early|late|mid|around)[ -]{_MONTH}", _dated
    yield r"(?:on |(?=[\d/]{3,5} ?(?:に|の|頃|ごろ)))(?P<month>[01]?\d)/(?P<day>[0-3]?\d)", _dated
    yield rf"(?:in|during|of) {_YEAR}", _dated
    yield rf"{_YEAR} ?年", _dated
    yield rf"{_COUNT}{_UNIT}(?: or so)? (?:ago|back)", _ago
    yield rf"{_COUNT}{_JAPANESE_UNIT}(?:くらい|ぐらい|ほど|ちょっと|ちょい|半|以上)?(?:前|まえ)", _ago
    yield rf"(?:last|past) {_COUNT}{_UNIT}", _within
    yield rf"past{_UNIT}", _within
    yield rf"(?:ここ|この|過去|直近) ?{_COUNT}{_JAPANESE_UNIT}", _within
    yield rf"(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})(?P<week> last week)?", _weekday
    yield r"(?P<week>先週の?)?(?<!毎週)(?P<weekday>[月火水木金土日])曜日?", _weekday
    for words, (unit, back) in _CALENDAR_WORDS.items():
        yield words, lambda _, today, unit=unit, back=back: _calendar_unit(unit, back, today)  # type: ignore[misc]
    recently = "recently|lately|the other day|最近|先日|この前|この間|こないだ"
    yield recently, lambda _, today: Period(today - timedelta(7), today, 14)


_READERS = [
    (re.compile(rf"(?:(?<![a-z\d])|(?![a-z\d]))(?:{pattern})(?:(?![a-z\d])|(?<![a-z\d]))", re.I | re.A), reader)
    for pattern, reader in _patterns()
]
# Trying every pattern on a long prompt is slow, and most prompts name no time.
_HINT = re.compile(
    r"\d|day|week|month|year|night|morning|afternoon|recently|lately|[日週月年曜昨朝最]|この[前間]|こないだ|おと|きのう|さっき|"
    + "|".join(name[:3] for name in _MONTHS)
)

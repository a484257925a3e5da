"""Runs every rule over a text."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import re2

from engine.defense.catalog import Form, forms, rules
from engine.defense.detect.checks import CHECKS
from engine.defense.detect.escapes import through_escapes
from engine.defense.detect.match import Match, as_bytes, distinct
from engine.defense.detect.vendors import VENDOR_HINT, vendor_matches
from engine.errors import HindsightError, InvalidInputError
from engine.pacing import give_way

_RUN = re.compile(rb"\{\d|[]wSd)]\+")


class DetectorError(HindsightError):
    pass


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False  # the log would quote the pattern
    options.max_mem = 32 << 20
    return options


@lru_cache(maxsize=512)
def compiled(pattern: str) -> Any:
    try:
        return re2.compile(as_bytes(pattern), _options())
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        raise InvalidInputError(f"not an RE2 pattern ({cause}); RE2 has no lookaround or backreferences") from None


@cache
def _hints() -> list[tuple[Any, list[int]]]:
    """Sets of hints, each with the numbers of its forms.

    Plain words, counted runs and open-ended runs stand apart: together, their automaton's states would multiply.
    """
    hints = [as_bytes(form.hint or form.pattern) for form in forms()]
    sets = []
    kinds = ["open" if b"*" in hint else "counted" if _RUN.search(hint) else "words" for hint in hints]
    for kind in set(kinds):
        numbers = [number for number, its in enumerate(kinds) if its == kind]
        searcher = re2.Set.SearchSet(_options())
        for number in numbers:
            searcher.Add(hints[number])
        searcher.Add(b"^")  # not the empty pattern, which RE2 would stop to note at every byte
        searcher.Compile()
        sets.append((searcher, numbers))
    return sets


def _worth_running(text: bytes) -> list[Form]:
    hinted: list[int] = []
    for searcher, numbers in _hints():
        # The last hint matches anything, so no answer at all means that RE2 ran out of memory.
        if not (answer := searcher.Match(text)):
            hinted += numbers
        elif len(answer) > 1:
            hinted += [numbers[index] for index in answer if index < len(numbers)]
    return [forms()[number] for number in sorted(hinted)]


class Detector:
    """`cache_folder` holds the compiled vendor catalogue. Without one, only our own rules run."""

    def __init__(self, cache_folder: Path | None, patterns: Mapping[str, str] | None = None) -> None:
        self._cache_folder = cache_folder
        self._custom = [Form(name, pattern, "anything") for name, pattern in (patterns or {}).items()]

    def find(self, text: bytes) -> list[Match]:
        give_way()
        try:
            found = through_escapes(self._built_in, text)
            if len(found) > 1:
                found = distinct(sorted(found, key=lambda match: _rank(match.rule)), len(text))
            if self._custom:
                found += distinct(through_escapes(self._users_own, text), len(text))
        except HindsightError:
            raise
        except Exception as error:
            # Only its type is shown: a library's message can quote the text.
            raise DetectorError(f"a secret detector failed with {type(error).__name__}") from None
        return found

    def _built_in(self, text: bytes) -> list[Match]:
        found = [match for form in _worth_running(text) for match in _matches(form, text)]
        if self._cache_folder and compiled(VENDOR_HINT).search(text):
            found += vendor_matches(text, self._cache_folder)
        return found

    def _users_own(self, text: bytes) -> list[Match]:
        return [match for form in self._custom for match in _matches(form, text)]


def _rank(rule: str) -> int:
    """A named format comes before the vendor catalogue, and that before the rules that know no name."""
    known = rules().get(rule)
    return 1 if known is None else {"vendors": 2, "general": 3}.get(known.group, 0)


def _matches(form: Form, text: bytes) -> Iterator[Match]:
    pattern, check = compiled(form.pattern), CHECKS[form.check]
    position = 0
    while position < len(text):
        for found in pattern.finditer(text, position):
            if spans := check(text, found):
                break
        else:
            return
        position = max(found.end(), position + 1)
        for start, end in spans if isinstance(spans, list) else [spans]:
            yield Match(start, end, form.rule, text[start:end], form.certain)
            position = max(position, end)

"""The subjects that a text touches, so that "throttle" finds "rate limit" and 「流量」."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

from engine.terms import stems


def concepts(text: str) -> set[str]:
    subjects, japanese = _vocabulary()
    words = stems(text)
    named = {*words, *map(" ".join, pairwise(words)), *(() if text.isascii() else japanese.findall(text))}
    return {subject for name in named.intersection(subjects) for subject in subjects[name]}


@cache
def _vocabulary() -> tuple[dict[str, Sequence[str]], re.Pattern[str]]:
    subjects: dict[str, list[str]] = defaultdict(list)
    for line in Path(__file__).with_name("concepts.txt").read_text(encoding="utf-8").splitlines():
        names = line.split(", ") if line and not line.startswith("#") else []
        for name in names:
            subjects[" ".join(stems(name)) if name.isascii() else name].append(f"#{names[0]}")
    # The longest first, so that ログイン is not read as ログ.
    japanese = sorted((name for name in subjects if not name.isascii()), key=len, reverse=True)
    return dict(subjects), re.compile("|".join(japanese))

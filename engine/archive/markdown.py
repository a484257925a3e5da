"""A bank's facts as a page to read."""

import re
import time
from collections.abc import Iterator, Sequence

from engine.values import KINDS, Fact

# Everything that could start a link, an image, HTML or emphasis. A fact is one line, and never begins it.
_MARKUP = re.compile(r"[\\`*_\[\]<>~$|]|&(?=#?\w+;)")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def markdown_lines(bank: str, facts: Sequence[Fact]) -> Iterator[str]:
    yield f"# {_plain(bank)}"
    sections = {f"{kind.title()}s": [f for f in facts if f.kind == kind and not f.superseded_by] for kind in KINDS}
    sections["Since replaced"] = [fact for fact in facts if fact.superseded_by]
    for heading, members in sections.items():
        if members:
            yield from ("", f"## {heading}", "")
        for fact in members:
            day = time.strftime("%Y-%m-%d", time.localtime(fact.said_at))
            yield f"- {day}, {fact.author}: {_plain(fact.text)}"
            if fact.reason:
                yield f"  - Why: {_plain(fact.reason)}"


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _CONTROLS.sub("\ufffd", " ".join(text.split())))

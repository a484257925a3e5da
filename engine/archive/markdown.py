"""Facts as Markdown, in which their words stay text."""

import re
from collections.abc import Iterator, Sequence

from engine.dates import local_day
from engine.values import KINDS, Fact

# Claude Code reads the file that "@path" names into its context, unless it is in a code span. So it becomes one.
_CODE = re.compile(r"(`[^`]+`|(?<![A-Za-z0-9])@[^\s`]+)")
# No more than has to be escaped, since agents read the text as it is: an underscore inside a word does nothing.
_ACTIVE = re.compile(r"[\\`<*~]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(:]|&(?=#?\w+;)")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def markdown_lines(bank: str, facts: Sequence[Fact]) -> Iterator[str]:
    yield f"# {inert(bank)}"
    sections = {f"{kind.title()}s": [f for f in facts if f.kind == kind and not f.superseded_by] for kind in KINDS}
    sections["Since replaced"] = [fact for fact in facts if fact.superseded_by]
    for heading, members in sections.items():
        if members:
            yield from ("", f"## {heading}", "")
        for fact in members:
            yield f"- {local_day(fact.said_at)}, {fact.author}: {inert(fact.text)}"
            if fact.reason:
                yield f"  - Why: {inert(fact.reason)}"


def inert(text: str) -> str:
    """One line that cannot become a link, an image, HTML, emphasis or an import. Code spans stay as they are."""
    line = ""
    for index, part in enumerate(_CODE.split(" ".join(_UNPRINTABLE.sub(" ", text).split()))):
        if index % 2:
            # Backticks that touch would read as one longer delimiter.
            line += " " * line.endswith("`") + f"`{part.strip('`')}`"
        else:
            line += _ACTIVE.sub(r"\\\g<0>", part)
    return line

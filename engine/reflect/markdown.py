"""Pages as Markdown, and as a section of a file such as CLAUDE.md that is otherwise the user's."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine.atomic import replacing
from engine.errors import InvalidInputError
from engine.reflect.values import Page
from engine.values import Fact

BEGIN = "<!-- hindsight-tui: begin. The next export replaces everything up to the end mark. -->"
END = "<!-- hindsight-tui: end -->"
_MARK = re.compile(r"^<!-- hindsight-tui: (begin|end)\b[^\n]*?-->", re.MULTILINE)
# Claude Code reads the file that "@path" names into its context, unless it is in a code span. So it becomes one.
_CODE = re.compile(r"(`[^`]+`|(?<![A-Za-z0-9])@[^\s`]+)")
_ACTIVE = re.compile(r"[\\`<]|(?<=\])(?=[(:])")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def as_markdown(pages: Sequence[Page]) -> str:
    return "\n\n".join(f"## {inert(page.title)}\n\n" + "\n".join(map(_item, page.facts)) for page in pages)


def export_pages(pages: Sequence[Page], path: Path) -> None:
    """Replaces the section that an earlier export wrote, or adds one at the end. The rest stays byte for byte."""
    try:
        text = path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text, so it was left alone") from None
    if not path.resolve().parent.is_dir():
        raise InvalidInputError(f"there is no folder {path.parent}")
    bom, text = text[: text.startswith("\ufeff")], text.removeprefix("\ufeff")
    newline = "\r\n" if "\r\n" in text else "\n"
    section = f"{BEGIN}\n\n{as_markdown(pages)}\n\n{END}".replace("\n", newline)
    marks = list(_MARK.finditer(text))
    if [mark[1] for mark in marks] == ["begin", "end"]:
        text = text[: marks[0].start()] + section + text[marks[1].end() :]
    elif marks:
        raise InvalidInputError(f"{path} must have one hindsight-tui begin mark and then one end mark, or neither")
    else:
        text += (newline * (2 - text.endswith("\n")) if text else "") + section + newline
    with replacing(path) as draft:
        draft.write_bytes((bom + text).encode())


def inert(text: str) -> str:
    """One line that cannot become a link, an image, HTML or an import. Code spans stay as they are."""
    line = ""
    for index, part in enumerate(_CODE.split(" ".join(_UNPRINTABLE.sub(" ", text).split()))):
        if index % 2:
            # Backticks that touch would read as one longer delimiter.
            line += " " * line.endswith("`") + f"`{part.strip('`')}`"
        else:
            line += _ACTIVE.sub(r"\\\g<0>", part)
    return line


def _item(fact: Fact) -> str:
    why = f" — why: {fact.reason}" if fact.reason and fact.reason not in fact.text else ""
    label = "Lesson, from the agent" if fact.author == "agent" else fact.kind.title()
    return f"- {label}: {inert(fact.text + why)}"

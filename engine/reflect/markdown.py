"""Pages as Markdown, and as a section of a file such as CLAUDE.md that is otherwise the user's."""

import re
from collections.abc import Sequence
from pathlib import Path

from engine.archive.markdown import inert
from engine.atomic import replacing
from engine.errors import InvalidInputError
from engine.reflect.values import Page
from engine.values import Fact

BEGIN = "<!-- hindsight-tui: begin. The next export replaces everything up to the end mark. -->"
END = "<!-- hindsight-tui: end -->"
_MARK = re.compile(r"^<!-- hindsight-tui: (begin|end)\b[^\n]*?-->", re.MULTILINE)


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


def _item(fact: Fact) -> str:
    why = f" — why: {fact.reason}" if fact.reason and fact.reason not in fact.text else ""
    label = "Lesson, from the agent" if fact.author == "agent" else fact.kind.title()
    return f"- {label}: {inert(fact.text + why)}"

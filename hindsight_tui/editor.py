"""Editing a fact in the user's own editor."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

from engine.errors import InvalidInputError

_REASON = re.compile(r"^Why:", re.MULTILINE | re.IGNORECASE)


def edit_externally(text: str, reason: str | None) -> tuple[str, str] | None:
    """The new text and reason, or None if the editor failed or nothing changed."""
    original = f"{text}\n\nWhy: {reason or ''}\n"
    # A folder, so that the editor's swap and backup files go with it.
    with tempfile.TemporaryDirectory(prefix="hindsight-tui-") as folder:
        path = Path(folder, "fact.md")
        path.write_text(original, encoding="utf-8")
        try:
            command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
            if subprocess.run([*command, str(path)], check=False).returncode:
                return None
            edited = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise InvalidInputError(f"the editor failed ({cause}); check $VISUAL and $EDITOR") from None
    if edited.strip() == original.strip():
        return None
    headings = list(_REASON.finditer(edited))
    if not headings:
        return edited.strip(), ""
    return edited[: headings[-1].start()].strip(), edited[headings[-1].end() :].strip()

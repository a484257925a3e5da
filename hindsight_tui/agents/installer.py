"""Plans and makes the changes to a client's files."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.atomic import replacing
from engine.errors import InvalidInputError
from engine.home import Home
from hindsight_tui.agents.clients import client
from hindsight_tui.agents.parts import Part, Skill

_FILE = "the file"  # among the things that we made
_MAX_BYTES = 256 * 1024 * 1024


@dataclass(frozen=True, repr=False)  # no repr: a client's settings hold keys
class FileChange:
    path: Path
    titles: list[str]
    text: str | None  # None removes the file
    made: set[str]


def plan(home: Home, agent: str, install: bool) -> list[FileChange]:
    """Reads every file first, so one that does not parse stops the whole change."""
    parts, receipt, changes = client(agent, home.roots).parts, _receipt(home), []
    for path in dict.fromkeys(part.path for part in parts):
        made = set(receipt.get(str(path), ())) | (set() if path.exists() else {_FILE})
        text, titles = read_config(path), []
        own = [part for part in parts if part.path == path]
        for part in own:
            if (changed := _changed(part, text, made, install)) != text:
                text = changed
                titles.append(part.title)
        if titles:
            gone = text.strip() in ("", "{}") and (_FILE in made or isinstance(own[0], Skill))
            _check_writable(path)
            changes.append(FileChange(path, titles, None if gone else text, made if install else set()))
    return changes


def apply(home: Home, changes: list[FileChange]) -> None:
    receipt = _receipt(home)
    home.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    for change in changes:
        if change.text is None:
            change.path.unlink()
            with suppress(OSError):  # the skill's folder, and the one around it, unless they hold more
                for folder in change.path.parents[: 2 if change.path.name == "SKILL.md" else 0]:
                    folder.rmdir()
        else:
            change.path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(change.path) as draft:
                draft.write_bytes(change.text.encode())
        receipt[str(change.path)] = sorted(change.made)  # each time, in case the next file fails
        with replacing(home.data / "installed.json") as draft:
            draft.write_text(json.dumps({path: made for path, made in receipt.items() if made}), encoding="utf-8")


def read_config(path: Path) -> str:
    """As it is, with its byte order mark and line ends."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InvalidInputError(f"{path} is larger than {_MAX_BYTES // 2**20} MB; nothing was changed")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8; nothing was changed") from None


def _changed(part: Part, text: str, made: set[str], install: bool) -> str:
    try:
        return part.added(text, made) if install else part.taken_out(text, made)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{part.path} does not parse ({error}); fix it first. Nothing was changed") from None


def _check_writable(path: Path) -> None:
    """Tools that manage dotfiles link them into a read-only store."""
    folder = next(folder for folder in path.resolve().parents if folder.exists())
    if not os.access(folder, os.W_OK):
        raise InvalidInputError(f"cannot change {path}, since {folder} is read-only; nothing was changed")


def _receipt(home: Home) -> dict[str, list[str]]:
    """What we created in each file, so that uninstalling leaves alone an empty section that was the user's."""
    with suppress(OSError, ValueError):
        return dict(json.loads((home.data / "installed.json").read_bytes()))
    return {}

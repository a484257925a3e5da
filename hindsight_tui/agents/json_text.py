"""Edits a JSON document by splicing its text, so that every other byte stays as the user wrote it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]
_SPACE = re.compile(r"[\s\ufeff]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int  # where its value starts
    end: int


def parse_json(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff").strip() or "{}")


def appended(text: str, container: Keys, key: str | None, value: Any) -> str:
    """Adds a last member to the object at `container`, or with no key to the array there."""
    opening = _find(text, container)
    members, closing = _members(text, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r"\n([ \t]+)\S", text)) else "  "
    indent = newline + unit * (len(container) + 1)
    written = json.dumps(value, indent=unit, ensure_ascii=False).replace("\n", indent)
    member = indent + (written if key is None else f"{json.dumps(key)}: {written}")
    if members:
        return f"{text[: members[-1].end]},{member}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{member}{newline}{unit * len(container)}{text[closing:]}"


def removed(text: str, keys: Keys) -> str:
    opening = _find(text, keys[:-1])
    members, closing = _members(text, opening)
    place = max(index for index, member in enumerate(members) if member.key == keys[-1])
    if place:
        return text[: members[place - 1].end] + text[members[place].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    return text[: opening + 1] + text[closing:]


def _find(text: str, keys: Keys) -> int:
    position = _skip(text, 0)
    for key in keys:
        # Of a repeated key the last counts, as it does for the clients.
        position = [member.value for member in _members(text, position)[0] if member.key == key][-1]
    return position


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or array that opens there, and where it closes. The text must be valid JSON."""
    members: list[_Member] = []
    position = _skip(text, opening + 1)
    while text[position] not in "]}":
        key, value = len(members), position
        if text[opening] == "{":
            key, colon = _decode(text, position)
            value = _skip(text, _skip(text, colon) + 1)
        members.append(_Member(key, position, value, _decode(text, value)[1]))
        position = _skip(text, members[-1].end)
        position = _skip(text, position + 1) if text[position] == "," else position
    return members, position


def _skip(text: str, position: int) -> int:
    found = _SPACE.match(text, position)
    return found.end() if found else position

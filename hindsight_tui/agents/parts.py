"""The things that installing puts in a client's files. Each can say whether it is there, add itself and leave."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from hindsight_tui.agents.json_text import Keys, appended, parse_json, removed
from hindsight_tui.agents.toml_text import parse_toml, with_table, without_table

NAME = "hindsight-tui"
_OUR_COMMAND = re.compile(r"(?:hindsight-tui'?|-m hindsight_tui) hook [a-z-]+$")


class Part(Protocol):
    """A text that does not parse, or has another shape than its client's, raises ValueError. A missing file is "".

    `made` names the containers that we added, which alone may be removed once they are empty.
    """

    @property
    def path(self) -> Path: ...

    @property
    def title(self) -> str: ...

    def found(self, text: str) -> Any:
        """Our entry as it stands, or None."""

    def added(self, text: str, made: set[str]) -> str: ...

    def taken_out(self, text: str, made: set[str]) -> str: ...


@dataclass(frozen=True)
class Hook:
    path: Path
    event: str
    entry: dict[str, Any]
    nested: bool  # in a group of its own, as Claude Code and Codex have it

    @property
    def title(self) -> str:
        return f"{self.event} hook"

    def found(self, text: str) -> Any:
        return next((entry for _, entry in self._ours(text)), None)

    def added(self, text: str, made: set[str]) -> str:
        if [entry["command"] for _, entry in self._ours(text)] == [self.entry["command"]]:
            return text
        text = _with_containers(self.taken_out(text, set()), ["hooks", self.event], [], made)
        if not self.nested and "version" not in parse_json(text):
            text = appended(text, [], "version", 1)
            made.add("version")
        return appended(text, ["hooks", self.event], None, {"hooks": [self.entry]} if self.nested else self.entry)

    def taken_out(self, text: str, made: set[str]) -> str:
        for keys, _ in reversed(list(self._ours(text))):
            alone = self.nested and len(_at(parse_json(text), keys[:-1], list)) == 1
            text = removed(text, keys[:-2] if alone else keys)
        text = _without_containers(text, ["hooks", self.event], made)
        return removed(text, ["version"]) if "version" in made and list(parse_json(text)) == ["version"] else text

    def _ours(self, text: str) -> Iterator[tuple[Keys, Any]]:
        for index, group in enumerate(_at(parse_json(text), ["hooks", self.event], list)):
            for place, entry in enumerate(_at(group, ["hooks"], list) if self.nested else [group]):
                if isinstance(entry, dict) and _OUR_COMMAND.search(str(entry.get("command"))):
                    within: Keys = ("hooks", place) if self.nested else ()
                    yield ("hooks", self.event, index, *within), entry


@dataclass(frozen=True)
class JsonServer:
    path: Path
    entry: dict[str, Any]
    title = "MCP server"

    def found(self, text: str) -> Any:
        return _at(parse_json(text), ["mcpServers", NAME], dict) or None

    def added(self, text: str, made: set[str]) -> str:
        there = self.found(text) or {}
        if there == (entry := there | self.entry):
            return text
        return appended(
            _with_containers(self.taken_out(text, set()), ["mcpServers"], {}, made), ["mcpServers"], NAME, entry
        )

    def taken_out(self, text: str, made: set[str]) -> str:
        text = removed(text, ["mcpServers", NAME]) if NAME in _at(parse_json(text), ["mcpServers"], dict) else text
        return _without_containers(text, ["mcpServers"], made)


@dataclass(frozen=True)
class TomlServer:
    path: Path
    entry: dict[str, Any]
    title = "MCP server"

    def found(self, text: str) -> Any:
        return _at(parse_toml(text), ["mcp_servers", NAME], dict) or None

    def added(self, text: str, made: set[str]) -> str:
        there = self.found(text) or {}
        if there == (entry := there | self.entry):
            return text
        return with_table(self.taken_out(text, made), "mcp_servers", NAME, entry)

    def taken_out(self, text: str, made: set[str]) -> str:
        return without_table(text, "mcp_servers", NAME) if self.found(text) else text


@dataclass(frozen=True)
class Skill:
    path: Path
    title = "skill"

    def found(self, text: str) -> Any:
        return text or None

    def added(self, text: str, made: set[str]) -> str:
        return Path(__file__).with_name("skill.md").read_text(encoding="utf-8")

    def taken_out(self, text: str, made: set[str]) -> str:
        return ""


def _at(value: Any, keys: Keys, kind: type) -> Any:
    """The container there, or an empty one."""
    for key in keys:
        if isinstance(key, str) and type(value) is not dict:
            raise ValueError(f"{key!r} should be inside an object")
        if isinstance(key, str) and key not in value:
            return kind()
        value = value[key]
    if not isinstance(value, kind):
        raise ValueError(f"{keys[-1]!r} should be {'an object' if kind is dict else 'a list'}")
    return value


def _with_containers(text: str, keys: list[str], innermost: Any, made: set[str]) -> str:
    text = text if text.strip("\ufeff \t\r\n") else "{}\n"
    for depth, key in enumerate(keys):
        if key not in _at(parse_json(text), keys[:depth], dict):
            text = appended(text, keys[:depth], key, innermost if key == keys[-1] else {})
            made.add(key)
    return text


def _without_containers(text: str, keys: list[str], made: set[str]) -> str:
    for depth, key in reversed(list(enumerate(keys))):
        if key in made and _at(parse_json(text), keys[:depth], dict).get(key) in ({}, []):
            text = removed(text, keys[: depth + 1])
    return text

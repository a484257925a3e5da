"""Edits a TOML document by its lines: a TOML library would take the comments that follow a table away with it."""

import re
import tomllib
from typing import Any


def parse_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def with_table(text: str, group: str, name: str, table: dict[str, Any]) -> str:
    import tomlkit

    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline * bool(text) + tomlkit.dumps({group: {name: table}}).replace("\n", newline)
    parse_toml(text)  # raises if the group is an inline table, which cannot be extended
    return text


def without_table(text: str, group: str, name: str) -> str:
    """Raises ValueError rather than change anything else."""
    header = rf"""^[ \t]*\[ *{group}\.["']?{name}["']?(?:\.[^\]\n]+)? *\].*\n?"""
    # To its last setting, and so without the comments that lead up to the next table.
    settings = r"(?:(?:[ \t\r]*+(?:#.*+)?\n)*+[ \t]*[^\[#\s].*\n?)*"
    bom, left = text[: text.startswith("\ufeff")], text.removeprefix("\ufeff")
    for table in reversed(list(re.finditer(header + settings, left, re.MULTILINE))):
        before, after = left[: table.start()], left[table.end() :]
        # With it goes the line break that `with_table` added, unless that alone ends the line before.
        left = re.sub(r"(?<=\n)\r?\n\Z" if after else r"\r?\n\Z", "", before) + after
    expected, found = parse_toml(text), parse_toml(left)
    del expected[group][name]
    if {group: {}} | found != expected:
        raise ValueError(f"{name} is not a table of its own, as in [{group}.{name}]")
    return bom + left

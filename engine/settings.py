"""Our own settings: one commented TOML file in the data folder."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_type_hints

from engine.atomic import replacing
from engine.errors import InvalidInputError
from engine.home import Home

_TEMPLATE = Path(__file__).with_name("settings.toml")
_CHOICES = {"auto_inject": ("recall", "none"), "git_ingest": ("message", "none")}


@dataclass(frozen=True)
class Settings:
    """None means that the user has not chosen."""

    model: str | None = None
    theme: str | None = None
    guard_prompts: bool = False
    disabled: bool | None = None
    auto_inject: str | None = None
    retain_sessions: bool | None = None
    git_ingest: str | None = None
    llm: dict = field(default_factory=dict)  # type: ignore[type-arg]
    remotes: dict = field(default_factory=dict)  # type: ignore[type-arg]


_TYPES = get_type_hints(Settings)


def load_settings(home: Home) -> Settings:
    try:
        return _parse(_text(home))
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{home.settings}: {error}") from None


def save_setting(home: Home, *keys: str, value: Any) -> None:
    """Sets one value, or removes it when None, and keeps the user's comments. Leading keys name tables."""
    import tomlkit

    load_settings(home)
    document = tomlkit.parse(_text(home))
    table: Any = document
    for key in keys[:-1]:
        table = table.setdefault(_spelt_in(table, key), {})
    if value is None:
        table.pop(_spelt_in(table, keys[-1]), None)
    else:
        table[_spelt_in(table, keys[-1])] = value
    with replacing(home.settings) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")


def write_template(home: Home) -> None:
    if not home.settings.exists():
        with replacing(home.settings) as draft:
            draft.write_bytes(_TEMPLATE.read_bytes())


def _spelt_in(table: Iterable[str], key: str) -> str:
    return next((written for written in table if written.lower() == key.lower()), key)


def _text(home: Home) -> str:
    return (home.settings if home.settings.exists() else _TEMPLATE).read_text(encoding="utf-8-sig")


def _parse(text: str) -> Settings:
    values = {key.lower(): value for key, value in tomllib.loads(text).items()}
    for key, value in values.items():
        if key not in _TYPES:
            raise ValueError(f"unknown setting {key!r}; the settings are {', '.join(_TYPES)}")
        if not isinstance(value, _TYPES[key]):
            raise ValueError(f"{key} cannot be a {type(value).__name__}")
        if key in _CHOICES:
            values[key] = value.lower()
            if values[key] not in _CHOICES[key]:
                raise ValueError(f"{key} must be {' or '.join(map(repr, _CHOICES[key]))}")
    return Settings(**values)

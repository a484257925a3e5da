"""The `[llm]` table of the settings file."""

import math
import re
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import urlsplit

from engine.errors import InvalidInputError
from engine.home import Home
from engine.settings import load_settings, save_setting

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]{0,63}")


@dataclass(frozen=True, slots=True)
class LlmOptions:
    enabled: bool = False
    model: str = "auto"
    base_url: str = ""
    api_key_env: str = ""
    daily_dollars: float = 1.0
    daily_tokens: float = 2_000_000
    timeout_seconds: float = 120


_DEFAULTS = {each.name: each.default for each in fields(LlmOptions)}


def load_options(home: Home, **changes: Any) -> LlmOptions:
    """With `changes`, the options as they would be once those were saved."""
    try:
        return _checked({key.lower(): value for key, value in load_settings(home).llm.items()} | changes)
    except ValueError as error:
        raise InvalidInputError(str(error) if changes else f"{home.settings}: [llm] {error}") from None


def save_options(home: Home, **changes: Any) -> None:
    """`enabled` goes first when it is false and last when true, so that nothing is sent by half-saved options."""
    spellings = {key.lower(): key for key in load_settings(home).llm}
    for key in sorted(changes, key=lambda key: 0 if key != "enabled" else 1 if changes[key] else -1):
        value = None if changes[key] == "" else changes[key]
        save_setting(home, "llm", spellings.get(key, key), value=value)


def checked_url(url: str, name: str) -> str:
    """The message never quotes it, since what is wrong with it may be a password."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(f"{name} must be an address such as http://localhost:8080/v1")
    if parts.username or parts.password or parts.query:
        raise ValueError(f"{name} cannot hold a password or a query; name the key's variable in api_key_env")
    return url.rstrip("/")


def _checked(values: dict[str, Any]) -> LlmOptions:
    for key, value in values.items():
        if key not in _DEFAULTS:
            raise ValueError(f"unknown setting {key[:30]!r}; the settings are {', '.join(_DEFAULTS)}")
        if isinstance(default := _DEFAULTS[key], bool | str):
            if not isinstance(value, type(default)):
                raise ValueError(f"{key} must be {'true or false' if key == 'enabled' else 'text in quotes'}")
        elif type(value) not in (int, float) or not 0 < value < math.inf:
            raise ValueError(f"{key} must be a number above 0")
    options = LlmOptions(**values)
    if options.api_key_env and not _VARIABLE.fullmatch(options.api_key_env):
        raise ValueError("api_key_env must be the name of a variable, such as MY_LLM_KEY, and not the key itself")
    url = options.base_url.strip()
    return replace(options, model=options.model.strip() or "auto", base_url=url and checked_url(url, "base_url"))

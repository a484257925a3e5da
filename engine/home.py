"""Where things are on disk. The hook imports this on every prompt, so it uses the standard library alone."""

import os
from pathlib import Path
from typing import NamedTuple

VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "CURSOR_CONFIG_DIR", "HINDSIGHT_CONFIG", "XDG_CACHE_HOME")


class Roots(NamedTuple):
    """The user's home and each agent's folder. Requests carry them, so the lease holder's own decide nothing."""

    user: Path
    claude: Path
    codex: Path
    cursor: Path
    plugin: Path  # the settings file of Hindsight's own plugin

    @classmethod
    def under(cls, user: Path) -> "Roots":
        return cls(user, user / ".claude", user / ".codex", user / ".cursor", user / ".hindsight/coding-agent.json")


class Home(NamedTuple):
    data: Path
    cache: Path
    roots: Roots

    @classmethod
    def from_environment(cls) -> "Home":
        user = Path.home()

        def folder(variable: str, default: str) -> Path:
            return Path(os.environ.get(variable) or user / default).expanduser().absolute()

        roots = Roots(
            user,
            folder("CLAUDE_CONFIG_DIR", ".claude"),
            folder("CODEX_HOME", ".codex"),
            folder("CURSOR_CONFIG_DIR", ".cursor"),
            folder("HINDSIGHT_CONFIG", ".hindsight/coding-agent.json"),
        )
        return cls(user / ".hindsight/tui", folder("XDG_CACHE_HOME", ".cache") / "hindsight-tui", roots)

    @property
    def database(self) -> Path:
        return self.data / "memory.db"

    @property
    def settings(self) -> Path:
        return self.data / "settings.toml"

    def indexes(self, bank_id: int) -> Path:
        return self.data / "indexes" / str(bank_id)

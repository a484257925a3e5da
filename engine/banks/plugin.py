"""The settings of Hindsight's own plugin, which we read and never write."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.home import Roots

DEFAULT_TEMPLATE = "coding-agent::{gitProject}"
_HARNESSES = {"cursor": "cursor-cli"}


@dataclass(frozen=True, repr=False)  # no repr: it may hold a token
class PluginSettings:
    values: dict[str, Any]
    user: Path
    problem: str | None = None

    @classmethod
    def load(cls, roots: Roots) -> "PluginSettings":
        try:
            values = json.loads(roots.plugin.read_text(encoding="utf-8-sig").strip() or "{}")
        except FileNotFoundError:
            values = {}
        except (OSError, ValueError, RecursionError) as error:
            return cls({}, roots.user, f"{roots.plugin} is ignored: {error}")
        if not isinstance(values, dict):
            return cls({}, roots.user, f"{roots.plugin} is ignored: it is not a JSON object")
        return cls(values, roots.user)

    def assigned_bank(self, folders: Sequence[Path], project: str) -> str | None:
        """A bank that the user named for these folders. Several repositories may share it."""
        name = self._by_longest_prefix("mapPathToBank", folders)
        if not name and not self.values.get("dynamicBankId", not self.values.get("bankId")):
            name = self.values.get("bankId") or "coding"
        if not name and not re.search(r"\{(gitProject|project)\}", self._template):
            name = self.templated_bank(project)
        name = _table(_table(self.values, "banks"), str(name or self.templated_bank(project))).get("bank") or name
        return str(name) if name else None

    def templated_bank(self, project: str) -> str:
        # All agents share a bank here, so {harness} has one value.
        known = {"gitProject": project, "project": project, "harness": "claude-code"}
        known |= {"channel": "default", "user": "anonymous"}
        return re.sub(r"\{(\w+)\}", lambda found: known.get(found[1], "unknown"), self._template)

    def layered(self, bank: str, agent: str, folders: Sequence[Path]) -> dict[str, Any]:
        by_path = self._by_longest_prefix("paths", folders)
        return {
            **self.values,
            **_table(_table(self.values, "harnesses"), _HARNESSES.get(agent, agent)),
            **(by_path if isinstance(by_path, dict) else {}),
            **_table(_table(self.values, "banks"), bank),
        }

    @property
    def _template(self) -> str:
        return str(self.values.get("bankIdTemplate") or DEFAULT_TEMPLATE)

    def _by_longest_prefix(self, key: str, folders: Sequence[Path]) -> Any:
        entries = {
            (self.user / prefix[2:] if prefix.startswith("~") else Path(prefix)).resolve(): value
            for prefix, value in _table(self.values, key).items()
        }
        upward = (candidate for folder in folders for candidate in (folder, *folder.parents))
        return next((entries[candidate] for candidate in upward if candidate in entries), None)


def _table(values: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := values.get(key), dict) else {}

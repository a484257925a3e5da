"""A server's own Memory Defense switch, in the shape of our `Rulebook`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from engine.defense.policy import EVERYTHING, Policy
from engine.defense.values import Action, GroupSetting, RuleSetting
from engine.errors import InvalidInputError
from engine.remote.bank import RemoteBank
from engine.remote.client import Json

_GROUP, _RULE = "server", "sensitive_data"


class ServerRules:
    def __init__(self, bank: RemoteBank) -> None:
        self._bank = bank
        self._pending: list[Action] | None = None

    def groups(self) -> list[GroupSetting]:
        action = _action(self._setting())
        rule = RuleSetting(_RULE, "The server's own patterns, on new text only", action)
        return [GroupSetting(_GROUP, f"Memory Defense on {self._bank.server.name}", action, (rule,))]

    def set_action(self, target: str, action: str) -> None:
        if target.strip().lower() not in (_GROUP, _RULE, EVERYTHING):
            raise InvalidInputError(f"a Hindsight server has one switch for all its patterns; set {_RULE}")
        self._change(Policy().with_action(EVERYTHING, action).fallback)

    def export_hindsight(self) -> str:
        return json.dumps({"memory_defense": self._setting()}, indent=2)

    def import_hindsight(self, text: str) -> None:
        self._change(Policy().from_hindsight(text).fallback)

    def add_pattern(self, name: str, pattern: str) -> NoReturn:
        raise InvalidInputError("a Hindsight server takes no patterns of your own")

    def remove_pattern(self, name: str) -> NoReturn:
        self.add_pattern(name, "")

    def preview(self, sample: str, pattern: str | None = None) -> NoReturn:
        raise InvalidInputError("a Hindsight server cannot try its patterns on a text without storing it")

    @contextmanager
    def together(self) -> Iterator[None]:
        """Saves the last change made within, or none."""
        pending: list[Action] = []
        self._pending = pending
        try:
            yield
        finally:
            self._pending = None
        if pending:
            self._change(pending[-1])

    def _change(self, action: Action) -> None:
        if self._pending is not None:
            self._pending.append(action)
            return
        # The rules of other detectors, which Hindsight's paid editions have, are left as they were.
        setting = self._setting()
        others = [rule for rule in setting.get("rules") or () if rule.get("on") != _RULE]
        own = {"on": _RULE, "action": "allow" if action == "off" else action}
        enabled = action != "off" or bool(others and setting.get("enabled"))
        updates = {"memory_defense": {**setting, "enabled": enabled, "rules": [own, *others]}}
        self._bank.client.call("PATCH", self._bank.path("config"), json={"updates": updates})

    def _setting(self) -> Json:
        config = self._bank.client.get(self._bank.path("config"))["config"]
        return config.get("memory_defense") or {"enabled": False, "rules": []}


class NoDefaultRules(ServerRules):
    def _setting(self) -> NoReturn:
        raise InvalidInputError("a Hindsight server's rules for new banks are set where it runs, not through its API")


def _action(setting: Json) -> Action:
    """Only the first rule for the detector counts, and `enabled` does nothing without one."""
    rule: Json = next((rule for rule in setting.get("rules") or () if rule.get("on") == _RULE), {"action": "allow"})
    if not setting.get("enabled") or rule.get("action") == "allow":
        return "off"
    return "block" if rule.get("action") == "block" else "redact"

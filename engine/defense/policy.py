"""What a bank does when a rule matches."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any, get_args

from engine.defense.catalog import CATALOGUE, GROUPS, TYPED, rule_named, rules
from engine.defense.values import Action
from engine.errors import InvalidInputError, NotFoundError

ACTIONS: tuple[Action, ...] = get_args(Action)
EVERYTHING = "all"
MAX_PATTERN_CHARACTERS = 2000
_HINDSIGHT_DETECTOR = "sensitive_data"


@dataclass(frozen=True)
class Policy:
    fallback: Action = "redact"
    actions: dict[str, Action] = field(default_factory=dict)  # by rule or group; a rule's own wins
    patterns: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, stored: str | None) -> "Policy":
        return cls(**json.loads(stored or "{}"))

    def stored(self) -> str:
        return json.dumps(asdict(self))

    def group_of(self, rule: str) -> str:
        return "custom" if rule in self.patterns else rule_named(rule).group

    def action(self, rule: str) -> Action:
        if rule == TYPED:
            return "redact"
        listed = rule if rule in self.patterns or rule in rules() else CATALOGUE
        return self.actions.get(listed) or self.actions.get(self.group_of(rule), self.fallback)

    def with_action(self, target: str, action: str) -> "Policy":
        """Setting a group, or all, overrides what was set for its rules."""
        target, chosen = target.strip().lower(), _action(action)
        if target == EVERYTHING:
            return replace(self, fallback=chosen, actions={})
        if not self._knows(target):
            raise NotFoundError(f'no rule or group is named {target!r}; run "hindsight-tui defense" to see them')
        kept = {name: own for name, own in self.actions.items() if name in GROUPS or self.group_of(name) != target}
        return replace(self, actions=kept | {target: chosen})

    def with_pattern(self, name: str, pattern: str) -> "Policy":
        name = name.strip().lower()
        if not re.fullmatch(r"[^\W\d][\w-]{0,39}", name):
            raise InvalidInputError("a pattern's name is up to 40 letters, digits, - and _, and starts with a letter")
        if name in (*rules(), *GROUPS, EVERYTHING, TYPED, _HINDSIGHT_DETECTOR):
            raise InvalidInputError(f"{name!r} is the name of a built-in rule or group")
        check_pattern(pattern)
        return replace(self, patterns=self.patterns | {name: pattern})

    def without_pattern(self, name: str) -> "Policy":
        name = name.strip().lower()
        if name not in self.patterns:
            raise NotFoundError(f"you have no pattern named {name!r}")
        actions = {target: action for target, action in self.actions.items() if target != name}
        return Policy(self.fallback, actions, {own: pattern for own, pattern in self.patterns.items() if own != name})

    def to_hindsight(self) -> str:
        """Hindsight acts on the first rule and ignores the others, which carry our finer settings."""
        settings = {_HINDSIGHT_DETECTOR: self.fallback, **self.actions}
        listed = [{"on": on, "action": "allow" if action == "off" else action} for on, action in settings.items()]
        enabled = any(action != "off" for action in settings.values())
        own = {"patterns": self.patterns} if self.patterns else {}
        return json.dumps({"memory_defense": {"enabled": enabled, "rules": listed, **own}}, indent=2)

    def from_hindsight(self, text: str) -> "Policy":
        """Keeps the user's patterns, of which Hindsight knows nothing."""
        setting = _hindsight_setting(text)
        policy = Policy("off", {}, self.patterns)
        for name, pattern in setting.get("patterns", {}).items():
            policy = policy.with_pattern(name, pattern)
        actions: dict[str, Action] = {}
        for rule in setting["rules"]:
            if not isinstance(rule, dict) or not isinstance(on := rule.get("on"), str) or not on.strip():
                raise InvalidInputError('each rule of the policy needs a detector\'s name under "on"')
            actions.setdefault(on.strip().lower(), _action(str(rule.get("action", "redact"))))
        if not setting.get("enabled"):
            return policy
        fallback = actions.get(_HINDSIGHT_DETECTOR, "off")
        return Policy(fallback, {on: action for on, action in actions.items() if policy._knows(on)}, policy.patterns)

    def _knows(self, target: str) -> bool:
        return target in GROUPS or target in rules() or target in self.patterns


def check_pattern(pattern: str) -> None:
    from engine.defense.detect.detector import compiled

    if len(pattern) > MAX_PATTERN_CHARACTERS:
        raise InvalidInputError(f"a pattern can be {MAX_PATTERN_CHARACTERS} characters long at most")
    if compiled(pattern).search(b""):
        raise InvalidInputError("that pattern matches empty text, so it would match everywhere")


def _action(word: str) -> Action:
    word = word.strip().lower()
    for action in ACTIONS:
        if action == word or (action, word) == ("off", "allow"):
            return action
    raise InvalidInputError(f"{word[:20]!r} is no action; use redact, block or off (allow, in Hindsight's JSON)")


def _hindsight_setting(text: str) -> dict[str, Any]:
    try:
        setting = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"the policy is not JSON: {error}") from None
    for wrapper in ("config", "updates", "memory_defense"):
        if isinstance(setting, dict):
            setting = setting.get(wrapper, setting)
    if not isinstance(setting, dict) or not isinstance(setting.get("enabled"), bool):
        raise InvalidInputError('the policy needs "enabled": true or false, alone or under "memory_defense"')
    setting = {**setting, "rules": setting.get("rules") or []}
    if not isinstance(setting["rules"], list):
        raise InvalidInputError('the policy\'s "rules" must be a list')
    patterns = setting.get("patterns", {})
    if not isinstance(patterns, dict) or not all(isinstance(pattern, str) for pattern in patterns.values()):
        raise InvalidInputError('the policy\'s "patterns" must give a pattern for each name')
    return setting

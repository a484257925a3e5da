"""Shows and changes one policy: a bank's, or the default for new banks."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from engine.defense.catalog import GROUPS, rules
from engine.defense.findings import forget_values
from engine.defense.policies import load_policies, save_policy
from engine.defense.policy import Policy
from engine.defense.values import GroupSetting, Preview, RuleSetting
from engine.store.changes import record_event
from engine.store.database import Database

_Change = tuple[Callable[[Policy], Policy], dict[str, object]]


def _outline(example: str) -> str:
    return re.sub(r"\{\w+(?::\d+)?\}", "••••••", re.sub("[«»]", "", example))


class Rulebook:
    """A change holds for new text at once. One that is refused leaves the policy as it was."""

    def __init__(self, database: Database, bank_id: int | None) -> None:
        self._database = database
        self._bank_id = bank_id
        self._pending: list[_Change] | None = None

    def groups(self) -> list[GroupSetting]:
        policy = self._policy()
        settings = [
            RuleSetting(name, rule.title, policy.action(name), examples=tuple(map(_outline, rule.examples)))
            for name, rule in rules().items()
        ]
        settings += [RuleSetting(name, name, policy.action(name), pattern) for name, pattern in policy.patterns.items()]
        groups = []
        for name, title in GROUPS.items():
            members = tuple(rule for rule in settings if policy.group_of(rule.name) == name)
            actions = {rule.action for rule in members} or {policy.actions.get(name, policy.fallback)}
            groups.append(GroupSetting(name, title, actions.pop() if len(actions) == 1 else None, members))
        return groups

    def set_action(self, target: str, action: str) -> None:
        """`target` is a rule, a group or "all"."""
        self._change(lambda policy: policy.with_action(target, action), target=target, to=action)

    def add_pattern(self, name: str, pattern: str) -> None:
        self._change(lambda policy: policy.with_pattern(name, pattern), added=name)

    def remove_pattern(self, name: str) -> None:
        self._change(lambda policy: policy.without_pattern(name), removed=name)

    def export_hindsight(self) -> str:
        return self._policy().to_hindsight()

    def import_hindsight(self, text: str) -> None:
        self._change(lambda policy: policy.from_hindsight(text), imported=True)

    def preview(self, sample: str, pattern: str | None = None) -> Preview:
        """What the policy makes of the sample or, if one is given, what that pattern alone does. Nothing is stored."""
        from engine.defense.detect.detector import Detector
        from engine.defense.detect.match import as_bytes, merged
        from engine.defense.knowledge import Knowledge
        from engine.defense.redaction import redacted, without_private

        text, actions = as_bytes(sample), []
        if pattern is None:
            knowledge = Knowledge(self._database)
            found = [(match, knowledge.action(match, self._bank_id)) for match in knowledge.find(text, self._bank_id)]
            matches, actions = [match for match, action in found if action != "off"], [action for _, action in found]
        else:
            patterns = Policy().with_pattern("pattern", pattern).patterns
            matches = [match for match in Detector(None, patterns).find(text) if match.rule in patterns]
        spans = tuple(
            (
                len(text[: match.start].decode(errors="ignore")),
                len(text[: match.end].decode(errors="ignore")),
                match.rule,
            )
            for match in merged(matches)
        )
        blocked, stored = "block" in actions, without_private(redacted([text], matches)[0]).replace("\r\n", "\n")
        return Preview("" if blocked else stored, blocked, spans)

    def _policy(self) -> Policy:
        with self._database.reading() as connection:
            policies = load_policies(connection)
        return policies.get(self._bank_id, policies[None])

    @contextmanager
    def together(self) -> Iterator[None]:
        """Saves all the changes made within, or none."""
        pending: list[_Change] = []
        self._pending = pending
        try:
            yield
        finally:
            self._pending = None
        self._save(pending)

    def _change(self, change: Callable[[Policy], Policy], **detail: object) -> None:
        if self._pending is None:
            self._save([(change, detail)])
        else:
            self._pending.append((change, detail))

    def _save(self, changes: list[_Change]) -> None:
        if not changes:
            return
        with self._database.writing() as connection:
            policy = before = self._policy()
            for change, detail in changes:
                policy = change(policy)
                record_event(connection, self._bank_id, "policy", "", **detail)
            save_policy(connection, self._bank_id, policy)
            in_use = {item for each in load_policies(connection).values() for item in each.patterns.items()}
            forget_values(connection, [name for name, _ in before.patterns.items() - in_use])

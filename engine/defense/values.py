"""The plain values that front ends get from Memory Defense. None shows a secret. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Any, Literal

Action = Literal["redact", "block", "off"]


@dataclass(frozen=True, slots=True)
class RuleSetting:
    name: str
    title: str
    action: Action
    pattern: str | None = field(default=None, repr=False)  # only for the user's own
    examples: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class GroupSetting:
    name: str
    title: str
    action: Action | None  # none when its rules differ
    rules: tuple[RuleSetting, ...]


@dataclass(frozen=True, slots=True)
class Preview:
    text: str  # as it would be stored
    blocked: bool
    spans: tuple[tuple[int, int, str], ...]  # start and end in the sample's characters, and the rule


@dataclass(frozen=True, slots=True)
class PolicyEffect:
    """What applying the policy does to what is already stored."""

    redacted_turns: int
    blocked_turns: int
    facts: int  # that hold a match
    rules: dict[str, int]  # matches by rule
    irreversible: int  # of those turns, how many have no transcript to restore them from
    restored_turns: int

    @property
    def changes_anything(self) -> bool:
        return bool(self.redacted_turns or self.blocked_turns or self.facts or self.restored_turns)


@dataclass(frozen=True, slots=True)
class Place:
    path: str
    position: int
    kind: str  # such as prompt, tool output, subagent, prompt history, file backup or stored turn
    at: float
    in_memory: bool


@dataclass(frozen=True, slots=True)
class Finding:
    id: str
    rule: str
    title: str
    preview: str
    certain: bool
    followed: bool  # a purge erases it everywhere, not only where its rule matched
    first_seen: float
    last_seen: float
    seen: bool
    rotated_at: float | None
    purged_at: float | None
    revoke: str
    places: tuple[Place, ...]


@dataclass(frozen=True, slots=True)
class HarmlessValue:
    id: str
    rule: str
    preview: str


@dataclass(frozen=True, slots=True)
class Trouble:
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class Exposure:
    """Where else a value is, in a repository that is only read."""

    files: tuple[str, ...]
    commits: tuple[str, ...]  # that added or removed it
    unchecked: tuple[Trouble, ...]
    searched: bool = True  # false when there is no repository to search


@dataclass(frozen=True, slots=True)
class PlannedValue:
    id: str
    title: str
    preview: str
    revoke: str
    followed: bool
    in_memory: int  # turns and facts that hold it
    in_files: int  # copies in the agents' files


@dataclass(frozen=True, slots=True)
class PurgePlan:
    values: tuple[PlannedValue, ...]
    files: tuple[str, ...]  # the agents' files that hold a copy
    backups: tuple[str, ...]  # of those, the ones that a rewind would restore, with the purged text in them
    running: tuple[str, ...]  # conversations that still hold a value in memory
    shreds: bool  # the typed value is so short or common that other text would go with it
    work: Any = field(repr=False, compare=False)  # holds the values: drop the plan once it is run or cancelled
    server: str | None = None  # when the bank is on one
    warnings: tuple[str, ...] = ()
    unscanned: tuple[Trouble, ...] = ()  # when every finding is wanted: the files that may hold more


@dataclass(frozen=True, slots=True)
class PurgeReport:
    values: tuple[PlannedValue, ...]
    files_changed: tuple[str, ...]
    copies_left: int  # in the agents' files, when they were not included
    searched_files: int
    searched_bytes: int
    failures: tuple[Trouble, ...]
    left_alone: tuple[Trouble, ...]  # the user's own files and the clients' settings, where they hold a value
    running: tuple[str, ...]
    server: str | None = None
    sent_to: tuple[str, ...] = ()  # the servers that a value had been pushed to

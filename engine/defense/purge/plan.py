"""Says what a purge would do, and changes nothing."""

import os
import time
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from engine.defense.catalog import TYPED, rule_named
from engine.defense.detect.match import Match, as_bytes
from engine.defense.detect.randomness import looks_random
from engine.defense.files.inventory import BACKUP, AgentFile
from engine.defense.findings import SHOWN_ID
from engine.defense.knowledge import Knowledge
from engine.defense.purge.sweep import Sweep
from engine.defense.purge.target import Target
from engine.defense.values import PlannedValue, PurgePlan
from engine.errors import InvalidInputError
from engine.home import Roots
from engine.progress import Progress
from engine.sources.jsonl import parse
from engine.store.database import Database

_SHORTEST, _LONGEST = 3, 64 * 1024
_COMMON_COPIES = 100
_RECENT_SECONDS = 300


def plan_findings(
    database: Database, secret_ids: Collection[str], banks: Collection[int], progress: Progress
) -> PurgePlan:
    return _plan(Target(Knowledge(database), secret_ids, banks), progress)


def plan_value(database: Database, value: str, banks: Collection[int], progress: Progress) -> PurgePlan:
    knowledge = Knowledge(database)
    typed = typed_match(knowledge, value)
    return _plan(Target(knowledge, [typed.secret_id], banks, typed), progress, typed.value.decode(errors="replace"))


def typed_match(knowledge: Knowledge, value: str) -> Match:
    """Learns a value that the user named, under the rule that knows it if there is one."""
    value = value.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    raw = as_bytes(value)
    if not _SHORTEST <= len(raw) <= _LONGEST:
        raise InvalidInputError(f"a value to purge must be from {_SHORTEST} bytes to {_LONGEST // 1024} KB long")
    known = next((match for match in knowledge.detect(raw, None) if match.end - match.start == len(raw)), None)
    typed = knowledge.learn(known or Match(0, len(raw), TYPED, raw, certain=True), follow=True)
    knowledge.secrets[typed.secret_id].harmless = False
    return typed


def _plan(target: Target, progress: Progress, typed: str | None = None) -> PurgePlan:
    sweep = Sweep(target)
    in_memory = Counter(
        secret_id
        for _, _, found in sweep.in_memory()
        for hit in (*found.turns, *found.facts)
        for secret_id in {match.secret_id for match in hit.matches}
    )
    files = sweep.in_files(progress)
    in_files = sum((located.copies for located in files.values()), Counter[str]())
    return PurgePlan(
        planned_values(target, in_memory, in_files),
        tuple(sorted(file.path for file in files)),
        tuple(sorted(file.path for file in files if file.kind == BACKUP)),
        running(target.knowledge.database.home.roots, files),
        typed is not None and shreds(typed, in_memory.total() + in_files.total()),
        sweep,
    )


def planned_values(target: Target, in_memory: Counter[str], in_files: Counter[str]) -> tuple[PlannedValue, ...]:
    values = []
    for secret_id in target.secret_ids:
        secret = target.knowledge.secrets[secret_id]
        rule, counts = rule_named(secret.rule), (in_memory[secret_id], in_files[secret_id])
        values.append(
            PlannedValue(secret_id[:SHOWN_ID], rule.title, secret.preview, rule.revoke, secret.followed, *counts)
        )
    return tuple(values)


def shreds(value: str, copies: int) -> bool:
    if looks_random(as_bytes(value), 10):
        return False
    if not value.isascii():
        return len(value) < 4 or copies > _COMMON_COPIES
    plain = value.isdigit() or value.replace(" ", "").isalpha()
    return len(value) < (12 if plain else 7) or (value.isalpha() and len(value) < 15) or copies > _COMMON_COPIES


def running(roots: Roots, files: Iterable[AgentFile]) -> tuple[str, ...]:
    """Claude Code lists its live conversations. Of another agent's, only the time of the last write is known."""
    live = {}
    for path in roots.claude.glob("sessions/*.json"):
        with suppress(OSError, LookupError, TypeError, OverflowError):
            entry = parse(path.read_bytes())
            if entry["pid"] > 0:
                os.kill(entry["pid"], 0)
                live[entry["sessionId"]] = f"{entry['sessionId']} (Claude Code, pid {entry['pid']})"
    found = set()
    for file in files:
        with suppress(OSError):
            path = Path(file.path)
            if file.session in live:
                found.add(live[file.session])
            elif (
                file.session
                and not path.is_relative_to(roots.claude)
                and path.stat().st_mtime > time.time() - _RECENT_SECONDS
            ):
                found.add(f"{file.session} (written to in the last few minutes)")
    return tuple(sorted(found))

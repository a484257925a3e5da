"""What the command line and the app both say about findings, purges and changes of rules."""

from typing import TYPE_CHECKING

from hindsight_tui.display import counted

if TYPE_CHECKING:
    from engine.defense.values import Exposure, Finding, PolicyEffect, PurgePlan, PurgeReport

SHREDS = "The value is so short or common that it will be erased inside other words too, now and in future."


def nothing_to_purge(unscanned: bool) -> str:
    return "Nothing to purge in what could be scanned." if unscanned else "Nothing to purge."


def finding_state(finding: "Finding") -> list[str]:
    state = ["certain" if finding.certain else "likely"]
    return state + ["rotated"] * bool(finding.rotated_at) + ["purged before"] * bool(finding.purged_at)


def exposure_lines(exposure: "Exposure") -> list[str]:
    found = [
        f"In the working tree: {', '.join(exposure.files) or 'not found'}",
        f"In git history: {', '.join(commit[:12] for commit in exposure.commits) or 'not found'}",
    ]
    return found * exposure.searched + [f"Not checked: {each.path}: {each.reason}" for each in exposure.unchecked]


def planned_lines(plan: "PurgePlan") -> list[str]:
    lines = []
    for value in plan.values:
        counts = f"{value.in_memory:,} in memory, {value.in_files:,} in the agents' files"
        counts = f"{value.in_memory:,} in {plan.server}" if plan.server else counts
        reach = "" if value.followed else ", only where its rule matched"
        lines += [f"{value.title}  {value.preview}", f"    {counts}{reach}"]
    return lines


def plan_warnings(plan: "PurgePlan", transcripts: bool) -> list[str]:
    backups = [f"A rewind would restore this backup without the value: {path}" for path in plan.backups if transcripts]
    return [*plan.warnings, *backups, *map(_still_running, plan.running), *[SHREDS] * plan.shreds]


def report_lines(report: "PurgeReport") -> list[str]:
    """The first is the one that matters most. Failures are left to the caller."""
    if not report.values:
        return [nothing_to_purge(bool(report.failures))]
    lines = ["Rotate it: the model's provider has seen whatever was in a conversation."]
    lines += [f"    {value.title} {value.preview}: {value.revoke}" for value in report.values]
    if report.server:
        lines.append(f"Purged on {report.server}, then scanned its {report.searched_files:,} records again.")
        return lines + [f"Not erased: {trouble.path}: {trouble.reason}." for trouble in report.left_alone]
    stored = sum(value.in_memory for value in report.values)
    memory = f"Erased from {counted(stored, 'place')} in memory." if stored else "Memory held no copy."
    lines.append(f"{memory} Overwritten in {counted(len(report.files_changed), 'file')}.")
    if report.searched_files:
        searched = f"{counted(report.searched_files, 'file')}, {report.searched_bytes / 1e6:,.1f} MB"
        lines.append(f"Searched the bytes of {searched}{'' if report.failures else ', and found no copy there'}.")
    elif not report.failures:
        lines.append("Read those places again, and its rule no longer matches.")
    if report.copies_left:
        copies = "1 copy remains" if report.copies_left == 1 else f"{report.copies_left:,} copies remain"
        lines.append(f"{copies} in the agents' transcripts and side files.")
    return [
        *lines,
        *(f"Still in {trouble.path}: {trouble.reason}." for trouble in report.left_alone),
        *map(_still_running, report.running),
        *(f"It was pushed to {server}. Open that bank and purge it there too." for server in report.sent_to),
        "Not reached: backups, snapshots, your repository and the model's provider.",
    ]


def _still_running(conversation: str) -> str:
    return f"Conversation {conversation} may still hold it and write it back. End it, then purge again."


def effect_text(effect: "PolicyEffect", opening: str) -> str:
    if not effect.changes_anything:
        return "What is stored already agrees with the rules."
    turns = {"redacted": effect.redacted_turns, "dropped": effect.blocked_turns, "restored": effect.restored_turns}
    changes = [f"{counted(count, 'turn')} {fate}" for fate, count in turns.items() if count]
    changes += [f"{counted(effect.facts, 'fact')} affected"] * bool(effect.facts)
    lines = [f"{opening}: {', '.join(changes)}", *(f"    {rule}: {count:,}" for rule, count in effect.rules.items())]
    if effect.irreversible:
        lines.append(f"{counted(effect.irreversible, 'turn')} of these cannot be restored from a transcript.")
    return "\n".join(lines)

"""Finding leaked secrets and purging them."""

import sys
from collections import Counter
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import click

from engine.errors import HindsightError, InvalidInputError
from engine.home import Home
from hindsight_tui.cli.options import (
    all_repos_option,
    bank_option,
    chosen_server,
    dry_run_option,
    json_option,
    open_defense,
    yes_option,
)
from hindsight_tui.cli.output import confirm, print_json, progress_bar, report, say, warn
from hindsight_tui.cli.stdin import read_value
from hindsight_tui.display import counted, iso_time, local_time, one_line
from hindsight_tui.wording.leaks import (
    SHREDS,
    exposure_lines,
    finding_state,
    nothing_to_purge,
    plan_warnings,
    planned_lines,
    report_lines,
)

if TYPE_CHECKING:
    from engine.defense.values import Finding, PurgePlan
    from engine.desks import Desk

EXIT_FOUND = 1
_FILES_LISTED = 5
_TIMES = ("at", "first_seen", "last_seen", "rotated_at", "purged_at")


@click.command()
@click.option("--show", metavar="ID", help="One finding's places with context, and whether git has it too.")
@click.option("--rotated", metavar="ID", multiple=True, help="Mark a finding as rotated.")
@click.option("--harmless", metavar="ID", multiple=True, help="Stop reporting and redacting a finding's value.")
@bank_option
@all_repos_option
@json_option
def scan(show: str | None, rotated: tuple[str, ...], harmless: tuple[str, ...], all_repos: bool, as_json: bool) -> int:
    """Find secrets in conversations, the agents' side files and memory.

    Exits 1 if it finds any, and 2 if some file could not be scanned.
    """
    defense = _open_to_scan(all_repos)
    for finding_id in rotated:
        defense.mark_rotated(finding_id)
    for finding_id in harmless:
        defense.mark_harmless(finding_id)
    if rotated or harmless:
        count = len(rotated + harmless)
        report({"marked": count}, f"Marked {counted(count, 'finding')}.", as_json)
        return 0
    with progress_bar() as progress:
        defense.scan(progress)
    findings, unscanned = defense.findings(), defense.unscanned()
    if show is not None:
        _show(defense, defense.finding(show), as_json)
        return EXIT_FOUND
    if as_json:
        print_json({"findings": list(map(_finding_json, findings)), "unscanned": list(map(asdict, unscanned))})
    elif findings:
        for finding in findings:
            _say_finding(finding)
        command = f'"hindsight-tui purge --all --transcripts{" --all-repos" * all_repos}"'
        command = 'the same command with "purge --all" for "scan"' if chosen_server() else command
        say(f"{counted(len(findings), 'secret')}. Rotate each, then run {command}.")
    elif not unscanned:
        say("No secrets found.")
    for trouble in unscanned:
        warn(f"not scanned: {trouble.path}: {trouble.reason}")
    if unscanned:
        raise HindsightError(f"{counted(len(unscanned), 'file')} could not be scanned")
    return EXIT_FOUND if findings else 0


def _open_to_scan(all_repos: bool) -> "Desk":
    from engine.defense.detect.vendors import load_early

    load_early(Home.from_environment().cache)  # on the other core, while this one imports
    return open_defense(all_repos)


def _finding_json(finding: "Finding") -> dict[str, Any]:
    def with_times(items: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: iso_time(value) if value and name in _TIMES else value for name, value in items}

    return asdict(finding, dict_factory=with_times)


def _say_finding(finding: "Finding", places: bool = True) -> None:
    state = [*finding_state(finding), f"last seen {local_time(finding.last_seen)}"]
    say(f"{finding.id}  {finding.title}  {finding.preview}  ({', '.join(state)})")
    files = Counter((place.kind, place.path) for place in finding.places if places)
    for (kind, path), count in files.most_common(_FILES_LISTED):
        say(f"    {kind}{f' ×{count}' if count > 1 else ''}: {path}")
    if len(files) > _FILES_LISTED:
        say(f'    and {len(files) - _FILES_LISTED} more: "hindsight-tui scan --show {finding.id}"')


def _show(defense: "Desk", finding: "Finding", as_json: bool) -> None:
    contexts = [defense.context(finding.id, place) for place in finding.places]
    with progress_bar() as progress:
        exposure = defense.exposure(finding.id, progress)
    if as_json:
        shown = _finding_json(finding)
        shown["places"] = [place | {"context": text} for place, text in zip(shown["places"], contexts, strict=True)]
        print_json({"findings": [shown | {"exposure": asdict(exposure)}]})
        return
    _say_finding(finding, places=False)
    say(f"To revoke it: {finding.revoke}")
    for place, text in zip(finding.places, contexts, strict=True):
        say(f"\n{local_time(place.at)}  {place.kind}: {place.path}\n    {one_line(text or '(no longer there)')}")
    say("\n" + "\n".join(exposure_lines(exposure)))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Every finding of scan.")
@click.option("--finding", "finding_ids", metavar="ID", multiple=True, help="One finding. Repeatable.")
@click.option("--stdin", "typed", is_flag=True, help="A value from standard input, or from a hidden prompt.")
@click.option("--transcripts", is_flag=True, help="Overwrite it in the agents' own files too.")
@dry_run_option
@bank_option
@all_repos_option
@json_option
@yes_option
def purge(
    everything: bool,
    finding_ids: tuple[str, ...],
    typed: bool,
    transcripts: bool,
    dry_run: bool,
    all_repos: bool,
    as_json: bool,
    yes: bool,
) -> None:
    """Erase secrets for good, then check that the bytes are gone."""
    if [everything, bool(finding_ids), typed].count(True) != 1:
        raise click.UsageError("give --all, --finding or --stdin")
    defense = _open_to_scan(all_repos)
    value = read_value("Value to purge") if typed else None
    with progress_bar() as progress:
        if value is None:
            plan = defense.plan_purge(None if everything else list(finding_ids), progress)
        else:
            plan = defense.plan_value_purge(value, progress)
    if dry_run:
        shown = {field.name: getattr(plan, field.name) for field in fields(plan) if field.repr}
        shown["values"] = list(map(asdict, plan.values))
        report({"plan": shown}, _plan_text(plan, transcripts), as_json)
        return
    if plan.values:
        warn(_plan_text(plan, transcripts))
        confirm("Purge? This cannot be undone.", yes)
        _confirm_shredding(plan)
    with progress_bar() as progress:
        purged = defense.purge(plan, transcripts, shred=True, progress=progress)
    report(asdict(purged), "\n".join(report_lines(purged)), as_json)
    if purged.copies_left and not transcripts:
        warn("Purge again with --transcripts to erase the copies that remain.")
    for trouble in purged.failures:
        warn(f"not cleaned: {trouble.path}: {trouble.reason}")
    if purged.failures:
        raise HindsightError(f"the purge is incomplete in {counted(len(purged.failures), 'place')}")


def _plan_text(plan: "PurgePlan", transcripts: bool) -> str:
    lines = planned_lines(plan) or [nothing_to_purge(bool(plan.unscanned))]
    if plan.files:
        fate = "will be overwritten in place" if transcripts else "will be left alone; --transcripts includes them"
        lines.append(f"{counted(len(plan.files), 'file')} of the agents {fate}.")
    lines += [f"warning: {warning}" for warning in plan_warnings(plan, transcripts)]
    return "\n".join(lines)


def _confirm_shredding(plan: "PurgePlan") -> None:
    if not plan.shreds:
        return
    if not sys.stdin.isatty():
        raise InvalidInputError(
            "so short or common a value needs a second confirmation at a terminal; --yes is not one"
        )
    confirm(f"{SHREDS} Purge it all the same?", yes=False)

"""Showing and changing Memory Defense's rules."""

from dataclasses import asdict
from typing import TYPE_CHECKING, BinaryIO

import click

from hindsight_tui.cli.options import bank_option, json_option, open_defense, yes_option
from hindsight_tui.cli.output import confirm, print_json, report, say, warn
from hindsight_tui.cli.stdin import read_text, read_value
from hindsight_tui.wording.leaks import effect_text

if TYPE_CHECKING:
    from engine.defense.values import GroupSetting
    from engine.desks import Desk


@click.command()
@click.option(
    "--set", "settings", metavar="RULE=ACTION", multiple=True, help="A rule, a group or all: redact, block or off."
)
@click.option("--add", "added", nargs=2, metavar="NAME PATTERN", help="Add your own pattern, in RE2's syntax.")
@click.option("--remove", "removed", metavar="NAME", help="Remove one of your patterns.")
@click.option("--import", "imported", type=click.File("rb"), help="Read Hindsight's memory_defense JSON; - is stdin.")
@click.option("--export", is_flag=True, help="Print the rules as Hindsight's memory_defense JSON.")
@click.option("--default", is_flag=True, help="Show or change the rules for new banks instead.")
@click.option("--test", is_flag=True, help="Show what the rules make of standard input.")
@click.option("--harmless", is_flag=True, help="Mark a value from standard input as harmless.")
@click.option("--not-harmless", metavar="ID", help="Take that mark away.")
@click.option("--apply", is_flag=True, help="Apply the rules to what is already stored.")
@click.option("--dry-run", is_flag=True, help="With --apply, only say what would change.")
@bank_option
@json_option
@yes_option
def defense(
    settings: tuple[str, ...],
    added: tuple[str, str] | None,
    removed: str | None,
    imported: BinaryIO | None,
    export: bool,
    default: bool,
    test: bool,
    harmless: bool,
    not_harmless: str | None,
    apply: bool,
    dry_run: bool,
    as_json: bool,
    yes: bool,
) -> None:
    """Show and set what is redacted or blocked before it is stored.

    For example: hindsight-tui defense --set personal=block --set jwt=off
    """
    changing = bool(settings or added or removed or imported or harmless or not_harmless)
    if dry_run and (changing or not apply):
        raise click.UsageError("--dry-run goes with --apply alone")
    if apply and default:
        raise click.UsageError("--apply needs a bank's rules, not the default ones")
    if not all("=" in setting for setting in settings):
        raise click.UsageError("--set takes RULE=ACTION, such as jwt=off")
    desk = open_defense()
    rules = desk.default_rules if default else desk.rules
    with rules.together():
        if imported:
            rules.import_hindsight(read_text(imported))
        if added:
            rules.add_pattern(*added)
        if removed:
            rules.remove_pattern(removed)
        for setting in settings:
            rules.set_action(*setting.split("=", 1))
    if harmless:
        desk.mark_value_harmless(read_value("Harmless value"))
    if not_harmless:
        desk.mark_harmless(not_harmless, False)
    if apply:
        _apply(desk, dry_run, as_json, yes)
    elif export:
        say(rules.export_hindsight())
    elif test:
        preview = rules.preview(read_text())
        report(asdict(preview), "(blocked)" if preview.blocked else preview.text.rstrip("\n"), as_json)
    elif changing and not as_json:
        later = ' "hindsight-tui defense --apply" applies it to what is already stored.'
        say("Saved for new banks." if default else f"Saved for new text.{later}")
    else:
        _list(desk, rules.groups(), as_json)


def _list(desk: "Desk", groups: list["GroupSetting"], as_json: bool) -> None:
    harmless = desk.harmless()
    if as_json:
        print_json({"groups": list(map(asdict, groups)), "harmless": list(map(asdict, harmless))})
        return
    for group in groups:
        say(f"{group.action or 'mixed':<7} {group.name:<24} {group.title}")
        for rule in group.rules:
            say(f"  {rule.action:<7} {rule.name:<22} {rule.pattern or rule.title}")
    for value in harmless:
        say(f"harmless  {value.id}  {value.preview}")


def _apply(desk: "Desk", dry_run: bool, as_json: bool, yes: bool) -> None:
    effect = desk.apply_rules(dry_run=True)
    if effect.changes_anything and not dry_run:
        if not yes:
            warn(effect_text(effect, "To change"))
        confirm("Apply the rules to what is stored?", yes)
        effect = desk.apply_rules()
    text = effect_text(effect, "Would change" if dry_run else "Changed")
    report({**asdict(effect), "applied": not dry_run}, text, as_json)

"""Listing, renaming and merging banks."""

from dataclasses import asdict

import click

from engine.values import BankSummary
from hindsight_tui.cli.options import (
    bank_option,
    chosen_server,
    json_option,
    open_local_bank,
    open_memory,
    yes_option,
)
from hindsight_tui.cli.output import confirm, print_json, say_table, warn
from hindsight_tui.cli.remotes import print_banks_on
from hindsight_tui.display import counted


@click.command()
@click.argument("words", required=False, default="")
@click.option("--rename", metavar="NEW", help="Give the bank this name.")
@click.option("--merge-into", metavar="OTHER", help="Move the bank's facts and repositories into another.")
@bank_option
@json_option
@yes_option
def banks(words: str, rename: str | None, merge_into: str | None, as_json: bool, yes: bool) -> None:
    """List banks and repositories that could be added; rename or merge one.

    WORDS keeps those whose name contains it.
    """
    if (server := chosen_server()) and rename is None and merge_into is None:
        print_banks_on(server, words, as_json)
        return
    memory = open_memory()
    if rename is not None:
        memory.registry.rename(open_local_bank().id, rename)
    if merge_into is not None:
        source, target = open_local_bank(), memory.bank_named(merge_into)
        confirm(f"Merge {source.name} into {target.name}? They cannot be split again.", yes)
        source.merge_into(target)
    memory.transcripts()
    found = [bank for bank in memory.registry.summaries() if words.casefold() in bank.name.casefold()]
    if as_json:
        print_json({"banks": [asdict(bank) for bank in found]})
        return
    say_table([(bank.name, _state(bank), bank.folders[0] if bank.folders else "") for bank in found])
    if not found:
        warn(
            "No bank matches."
            if words
            else 'No banks yet. Run "hindsight-tui" or "hindsight-tui sync" in a repository.'
        )


def _state(bank: BankSummary) -> str:
    if bank.followed or bank.facts:
        return counted(bank.facts, "fact")
    return f"not added, {counted(bank.transcripts, 'conversation')}"

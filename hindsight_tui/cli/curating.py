"""Adding, changing and removing facts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from engine.errors import InvalidInputError
from engine.values import KINDS, Fact, FactFilter, Kind
from hindsight_tui.cli.options import bank_option, dry_run_option, json_option, open_bank, yes_option
from hindsight_tui.cli.output import confirm, fact_json, print_json, report, say, say_fact, warn
from hindsight_tui.cli.stdin import read_text, text_or_stdin
from hindsight_tui.display import counted, one_line
from hindsight_tui.editor import edit_externally

if TYPE_CHECKING:
    from engine.bank import Change

kind_option = click.option("--kind", type=click.Choice(KINDS, case_sensitive=False))


@click.command()
@click.argument("text", required=False)
@click.option("--reason", help="Why.")
@kind_option
@click.option("--file", type=click.File("rb"), help="Add a UTF-8 document, replacing any of the same title.")
@click.option("--title", help="The document's title. The default is the file's path.")
@bank_option
@json_option
def retain(
    text: str | None, reason: str | None, kind: Kind | None, file: BinaryIO | None, title: str | None, as_json: bool
) -> None:
    """Add a fact or a document. TEXT may be "-" for standard input."""
    if (text is None) == (file is None):
        raise click.UsageError("give either TEXT or --file")
    if (reason or kind) if file else title:
        raise click.UsageError("--reason and --kind go with TEXT, and --title with --file")
    bank = open_bank(create=True)
    if file:
        title = title or Path(file.name).as_posix()
        bank.add_document(title, read_text(file))
        report({"document": title}, "Added the document.", as_json)
    elif fact := bank.retain(text_or_stdin(text or ""), reason, kind):
        _print_fact(fact, as_json)
    else:
        report({}, "Sent to the server, which makes its own facts from it.", as_json)


@click.command()
@click.argument("fact_id", metavar="ID")
@click.argument("words", metavar="[TEXT]", required=False)
@click.option("--text", help="The same as TEXT.")
@click.option("--reason", help='The new reason; "" removes it.')
@kind_option
@click.option("--mute/--unmute", default=None, help="Whether the hook leaves it out.")
@bank_option
@json_option
def edit(
    fact_id: str,
    words: str | None,
    text: str | None,
    reason: str | None,
    kind: Kind | None,
    mute: bool | None,
    as_json: bool,
) -> None:
    """Change a fact, and erase the words removed from it everywhere.

    TEXT may be "-" for standard input. With nothing to change, opens $EDITOR.
    """
    bank = open_bank()
    fact = bank.detail(fact_id).fact
    text = words if text is None else text
    if text is not None:
        text = text_or_stdin(text)
    elif (reason, kind, mute) == (None, None, None):
        if not sys.stdin.isatty():
            raise click.UsageError('give the new TEXT, or "-" to read it from standard input')
        if (edited := edit_externally(fact.text, fact.reason)) is None:
            raise InvalidInputError("cancelled; nothing was changed")
        text, reason = edited
    if mute is not None:
        bank.mute(fact.id, mute)
    if (text, reason, kind) != (None, None, None):
        _mention_others(bank.edit(fact.id, text, reason, kind))
    _print_fact(bank.detail(fact.id).fact, as_json)


@click.command()
@click.argument("fact_ids", metavar="[ID]...", nargs=-1)
@click.option("--conversation", metavar="ID", help="Delete this conversation's turns and facts.")
@click.option("--whole-bank", is_flag=True, help="Delete everything in the bank, and stop following it.")
@dry_run_option
@bank_option
@json_option
@yes_option
def delete(
    fact_ids: tuple[str, ...], conversation: str | None, whole_bank: bool, dry_run: bool, as_json: bool, yes: bool
) -> None:
    """Delete facts, a conversation or a bank, for good. Transcripts are left alone."""
    if [bool(fact_ids), bool(conversation), whole_bank].count(True) != 1:
        raise click.UsageError("give fact IDs, --conversation or --whole-bank")
    bank = open_bank()
    if fact_ids:
        chosen = {fact.id: fact for fact in (bank.detail(fact_id).fact for fact_id in fact_ids)}
        count, what = len(chosen), counted(len(chosen), "fact")
        if not yes:
            warn("\n".join(one_line(fact.text) for fact in chosen.values()))
    else:
        count = len(bank.facts(FactFilter(session=conversation)))
        what = f"{'the conversation' if conversation else bank.name} with {counted(count, 'fact')}"
    if not dry_run:
        confirm(f"Delete {what}? This cannot be undone.", yes)
        if fact_ids:
            _mention_others(bank.delete(list(chosen)))
        elif conversation:
            bank.delete_conversation(conversation)
        else:
            bank.delete_bank()
    report({"facts": count, "deleted": not dry_run}, f"{'Would delete' if dry_run else 'Deleted'} {what}.", as_json)


@click.command()
@click.argument("fact_ids", metavar="ID ID", nargs=2)
@click.option("--unlink", is_flag=True, help="Say that both hold.")
@bank_option
def link(fact_ids: tuple[str, str], unlink: bool) -> None:
    """Say that the later of two facts replaces the earlier."""
    open_bank().link(*fact_ids, linked=not unlink)
    say("Both now hold." if unlink else "The later fact now replaces the earlier.")


def _mention_others(change: "Change") -> None:
    if change.others:
        warn(f"note: the words were also erased from {counted(change.others, 'other fact')} that repeated them")
    if change.notice:
        warn(f"note: {change.notice}")


def _print_fact(fact: Fact, as_json: bool) -> None:
    if as_json:
        print_json(fact_json(fact))
    else:
        say_fact(fact)

"""Switching the LLM on and off, and approving what it may read."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from engine.dates import parse_moment
from engine.errors import InvalidInputError
from hindsight_tui.cli.options import (
    bank_option,
    json_option,
    open_local_bank,
    open_memory,
    yes_option,
)
from hindsight_tui.cli.output import confirm, print_json, progress_bar, report, say, warn
from hindsight_tui.display import counted
from hindsight_tui.wording.llm import offer, reach, status_rows

if TYPE_CHECKING:
    from engine.llm.desk import LlmDesk
    from engine.llm.extraction import Tally


@click.group(invoke_without_command=True)
@bank_option
@json_option
@click.pass_context
def llm(context: click.Context, as_json: bool) -> None:
    """Show where text goes and what it has cost, or set up an LLM."""
    if context.invoked_subcommand:
        return
    status = _desk().status()
    if as_json:
        where = status.provider and {"model": status.provider.name, "host": status.provider.host}
        print_json({**asdict(status), "provider": where})
        return
    for name, value in status_rows(status):
        say(f"{name:<14}{value}")


@llm.command()
@click.option("--model", help='"auto", "claude-code" or a litellm model, such as ollama_chat/qwen3.')
@click.option("--base-url", metavar="URL", help='A server of your own; "" removes it.')
@click.option("--api-key-env", metavar="NAME", help="The variable that holds its key.")
@click.option("--daily-dollars", type=float, help="The daily cap on cost.")
@click.option("--daily-tokens", type=int, help="The daily cap on tokens.")
@click.option("--timeout", "timeout_seconds", type=float, metavar="SECONDS", help="For one reply.")
@bank_option
def on(**given: Any) -> None:
    """Turn the LLM on for reflect. This sends nothing yet."""
    from engine.llm.options import load_options, save_options
    from engine.llm.provider import find_provider

    home = open_memory().home
    changes = {name: value for name, value in given.items() if value is not None} | {"enabled": True}
    provider = find_provider(load_options(home, **changes))
    save_options(home, **changes)
    say(f'The LLM is on. {reach(provider)} "hindsight-tui llm extract" shows what that would cost.')


@llm.command()
@bank_option
def off() -> None:
    """Turn the LLM off. The facts that it made stay."""
    from engine.llm.options import save_options

    save_options(open_memory().home, enabled=False)
    say("The LLM is off: nothing is sent.")


@llm.command()
@click.option("--since", metavar="DATE", help="Leave earlier turns unsent: 2027-01-31, 30d, or 0d for all so far.")
@click.option("--retry", is_flag=True, help="Send again, and pay again for, the turns whose reply was of no use.")
@click.option("--dry-run", is_flag=True, help="Only show the tokens and the cost.")
@click.option("--stop", is_flag=True, help="Withdraw this bank's approval.")
@bank_option
@json_option
@yes_option
def extract(since: str | None, retry: bool, dry_run: bool, stop: bool, as_json: bool, yes: bool) -> None:
    """Have the LLM improve this bank's facts, after showing the cost.

    It can be interrupted, and goes on from there when run again or while the bank is watched.
    """
    from engine.llm.options import load_options

    if stop and (since or retry or dry_run):
        raise click.UsageError("--stop goes alone")
    desk = _desk()
    if stop:
        desk.withdraw()
        report({"approved": False}, "No more of this bank's conversations are sent.", as_json)
        return
    options, estimate = load_options(open_memory().home), desk.estimate(parse_moment(since) if since else None, retry)
    if dry_run:
        figures = {"model": estimate.provider.name, "host": estimate.provider.host}
        figures |= {name: getattr(estimate, name) for name in ("turns", "tokens", "dollars")}
        report(figures, offer(estimate, options), as_json)
        return
    if not options.enabled:
        raise InvalidInputError('the LLM is off; "hindsight-tui llm on" turns it on')
    warn(offer(estimate, options))
    confirm("Send them?", yes)
    desk.approve(estimate)
    with progress_bar() as progress:
        tally = desk.extract(progress)
    _report(tally, as_json)


def _report(tally: "Tally", as_json: bool) -> None:
    text = f"Read {counted(tally.turns, 'turn')}: {counted(tally.facts, 'fact')} kept, {tally.dropped:,} dropped."
    report(asdict(tally), text, as_json)
    if tally.failures:
        raise InvalidInputError(
            f"{counted(tally.failures, 'request')} gave nothing, so the offline facts stay there: {tally.cause}. "
            "--retry sends them again"
        )


def _desk() -> "LlmDesk":
    from engine.llm.desk import LlmDesk

    return LlmDesk(open_local_bank())

"""Connecting agents to their memory, and seeing what they were given."""

import os
from pathlib import Path

import click

from engine.home import Home
from hindsight_tui.agents.hook import AGENTS, run_hook
from hindsight_tui.cli.options import (
    LEAVING_SECONDS,
    bank_option,
    dry_run_option,
    json_option,
    open_local_bank,
    open_memory,
    yes_option,
)
from hindsight_tui.cli.output import confirm, fact_json, print_json, progress_bar, say, warn
from hindsight_tui.display import counted, iso_time, local_time

agent_argument = click.argument("agent", type=click.Choice(AGENTS, case_sensitive=False))


@click.command()
@agent_argument
@dry_run_option
@bank_option
@json_option
@yes_option
def install(agent: str, dry_run: bool, as_json: bool, yes: bool) -> None:
    """Give an agent this memory: two hooks, an MCP server and a skill."""
    from hindsight_tui.agents.checks import rival_injection
    from hindsight_tui.agents.clients import client

    home = Home.from_environment()
    changes = _change(home, agent, True, dry_run, as_json, yes)
    steps = [] if dry_run else [*_follow_here(home, as_json), *client(agent, home.roots).steps]
    steps += filter(None, [rival_injection(home, agent)])
    if as_json:
        print_json({"changes": changes, "steps": steps})
    else:
        for step in steps:
            say(f"Next: {step}")


@click.command()
@agent_argument
@dry_run_option
@bank_option
@json_option
@yes_option
def uninstall(agent: str, dry_run: bool, as_json: bool, yes: bool) -> None:
    """Take out of an agent's settings all that install put there. Memory stays."""
    changes = _change(Home.from_environment(), agent, False, dry_run, as_json, yes)
    if as_json:
        print_json({"changes": changes})


@click.command()
@agent_argument
def hook(agent: str) -> None:
    """Answer an agent's hook event on standard input. Agents run this."""
    run_hook([agent])


@click.command()
@click.option("--directory", type=click.Path(path_type=Path), help="The repository, if not the working directory.")
@bank_option
def mcp(directory: Path | None) -> None:
    """Serve the memory tools over standard input and output. Agents run this."""
    from hindsight_tui.agents.mcp_server import serve

    if directory and directory.is_dir():  # a client with no folder open leaves its variable unexpanded
        os.chdir(directory)
    serve(click.get_current_context().meta.get("bank"), LEAVING_SECONDS)


@click.command()
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True)
@click.option("--prompts", is_flag=True, help="Only what agents were and were not given.")
@bank_option
@json_option
def activity(limit: int, prompts: bool, as_json: bool) -> None:
    """List what was injected, retained, redacted, edited and purged, newest first."""
    from engine.inject.activity import recent_events
    from hindsight_tui.wording.activity import summary

    bank = open_local_bank()
    events = recent_events(bank.database, bank.id, limit, prompts)
    if as_json:
        shown = [{**vars(each), "at": iso_time(each.at), "facts": list(map(fact_json, each.facts))} for each in events]
        print_json({"events": shown})
        return
    for event in events:
        say(f"{local_time(event.at)}  {event.action:<11} {summary(event)}")
    if not events:
        warn("Nothing has happened yet.")


def _change(
    home: Home, agent: str, installing: bool, dry_run: bool, as_json: bool, yes: bool
) -> list[dict[str, object]]:
    from hindsight_tui.agents.installer import apply, plan

    tell = warn if as_json else say
    changes = plan(home, agent, installing)
    for change in changes:
        tell(f"{'Add to' if installing else 'Remove from'} {change.path}: {', '.join(change.titles)}")
    if not changes:
        tell(f"Nothing to change: it is {'already' if installing else 'not'} installed for {agent}.")
    elif not dry_run:
        confirm("Make these changes? Everything else in those files stays.", yes)
        apply(home, plan(home, agent, installing))  # again, since a running client rewrites its files
        tell(f"{'Installed' if installing else 'Uninstalled'} for {agent}.")
    return [{"path": str(change.path), "parts": change.titles} for change in changes]


def _follow_here(home: Home, as_json: bool) -> list[str]:
    """Does now what the hook has no time for: compiling the detectors, fetching the model and the first import."""
    from engine.banks.repository import find_repository
    from engine.defense.screen import Screen

    memory, bank = open_memory(), open_local_bank()
    Screen(memory.database, bank.id).certain_kinds("A word like a1b2c3 loads the vendors' catalogue.")
    elsewhere = 'Run "hindsight-tui" or "hindsight-tui sync" once in {} repository whose conversations it should keep.'
    if home.roots.user.resolve().is_relative_to(Path.cwd()) and not find_repository(Path.cwd(), home.roots.user):
        return [elsewhere.format("each")]
    memory.registry.follow(bank.id)
    with progress_bar() as progress:
        memory.sync([bank.id], progress)
    status = bank.status()
    (warn if as_json else say)(f"Following {status.bank}: {counted(status.facts, 'fact')}.")
    for problem in status.problems:
        warn(f"note: {problem}")
    return [elsewhere.format("any other")]

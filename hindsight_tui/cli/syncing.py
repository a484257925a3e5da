"""Catching up with conversations."""

import os
import signal
import sys
import time
from dataclasses import asdict

import click

from engine.errors import HolderSilentError
from hindsight_tui.cli.options import (
    all_repos_option,
    bank_option,
    json_option,
    open_bank,
    open_local_bank,
    open_memory,
)
from hindsight_tui.cli.output import print_json, progress_bar, say, warn
from hindsight_tui.display import counted

_ALL_REPOS_SWEEP = 10  # seconds between looks for new repositories


def _opt_in(all_repos: bool) -> list[int]:
    memory = open_memory()
    if all_repos:
        return memory.follow_all()
    memory.registry.follow(bank_id := open_local_bank().id)
    return [bank_id]


@click.command()
@bank_option
@all_repos_option
@json_option
def sync(all_repos: bool, as_json: bool) -> None:
    """Catch up with conversations and commits, then exit."""
    memory = open_memory()
    with progress_bar() as progress:
        added = memory.sync(_opt_in(all_repos), progress)
    statuses = [(memory.bank(bank_id).status(), turns) for bank_id, turns in added.items()]
    for problem in dict.fromkeys(problem for status, _ in statuses for problem in status.problems):
        warn(f"note: {problem}")
    if as_json:
        print_json({"banks": [{**asdict(status), "new_turns": turns} for status, turns in statuses]})
        return
    for status, turns in statuses:
        skipped = status.damaged_lines + status.unknown_records
        tail = f", {counted(skipped, 'damaged or unknown line')} skipped" if skipped else ""
        say(f"{status.bank}: {counted(turns, 'new turn')}, {counted(status.facts, 'fact')}{tail}")


@click.command()
@bank_option
@all_repos_option
def watch(all_repos: bool) -> None:
    """Catch up and keep following, until interrupted."""
    memory = open_memory()
    bank_ids = _opt_in(all_repos)

    def suspend(*_: object) -> None:
        with memory.service.released():
            os.kill(os.getpid(), signal.SIGSTOP)

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    # Handled between calls to the holder, which would otherwise wait for itself to finish.
    suspending: list[bool] = []
    signal.signal(signal.SIGTSTP, lambda *_: suspending.append(True))
    warn(f"Watching {counted(len(bank_ids), 'bank')}. Press ctrl+c to stop.")
    reported: list[str] = []
    for second in range(sys.maxsize):
        if suspending:
            suspending.clear()
            suspend()
        if all_repos and second % _ALL_REPOS_SWEEP == 0:
            bank_ids = _opt_in(all_repos)
        try:
            problems = memory.service.follow(bank_ids).problems
        except HolderSilentError as error:
            problems = [str(error)]
        for problem in set(problems) - set(reported):
            warn(f"note: {problem}")
        reported = problems
        time.sleep(1)


@click.command()
@bank_option
@json_option
def status(as_json: bool) -> None:
    """Say whether the bank has caught up, and what is wrong."""
    from hindsight_tui.agents.checks import check_agents

    state, agents = open_bank().status(), check_agents(open_memory().home)
    if as_json:
        print_json({**asdict(state), "agents": [asdict(each) for each in agents]})
        return
    say(f"{state.bank}: {counted(state.facts, 'fact')}")
    say("synced" if state.synced else "catching up" if state.watching else 'behind; run "hindsight-tui sync"')
    say("watching" if state.watching else "not watching")
    if state.damaged_lines or state.unknown_records:
        damaged = counted(state.damaged_lines, "damaged line")
        say(f"skipped {damaged} and {counted(state.unknown_records, 'unknown record')}")
    for problem in state.problems:
        say(f"! {problem}")
    for each in agents:
        say(
            f"{each.agent}: "
            + ("installed" if each.installed else f'not installed; run "hindsight-tui install {each.agent}"')
        )
        for problem in each.problems:
            say(f"  ! {problem}")

"""Results go to stdout; progress, warnings and questions go to stderr."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from engine.dates import local_day
from engine.errors import InvalidInputError
from engine.progress import Progress, quietly
from engine.values import Fact, fact_as_data
from hindsight_tui.display import escaped_for_terminal, fitted, glyph, iso_time, one_line, printable


def say(text: str = "") -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def print_json(value: object) -> None:
    """One line, flushed."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    click.echo(escaped_for_terminal(text))


def report(data: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(data)
    else:
        say(text)


def say_table(rows: Sequence[Sequence[str]]) -> None:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  ".join(map(fitted, row, widths)).rstrip())


def confirm(question: str, yes: bool) -> None:
    """Stops the command unless the user agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InvalidInputError("this needs confirming, and there is no terminal to ask on; pass --yes")
    if not click.confirm(printable(question), default=False, err=True):
        raise InvalidInputError("cancelled; nothing was changed")


def fact_json(fact: Fact) -> dict[str, Any]:
    return {**fact_as_data(fact), "said_at": iso_time(fact.said_at)}


def say_fact(fact: Fact) -> None:
    replaced = f" (replaced by {fact.superseded_by})" if fact.superseded_by else ""
    why = f" — why: {one_line(fact.reason)}" if fact.reason else ""
    day = local_day(fact.said_at)
    say(f"{fact.id}  {day}  {glyph(fact)} {fact.kind:<8}  {one_line(fact.text)}{why}{replaced}")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Drawn only on a terminal, and only once there is something to report."""
    if not sys.stderr.isatty():
        yield quietly
        return
    from rich import console, progress

    columns = (progress.TextColumn("{task.description}", markup=False), progress.BarColumn())
    bar = progress.Progress(
        *columns,
        progress.TaskProgressColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("")

    def draw(stage: str, done: int, total: int) -> None:
        bar.update(task, description=stage, completed=done, total=total)
        bar.start()

    try:
        yield draw
    finally:
        if bar.live.is_started:
            bar.stop()

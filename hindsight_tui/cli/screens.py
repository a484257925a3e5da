"""Opening the app."""

import gc
import os
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from engine.errors import InvalidInputError
from engine.home import Home
from hindsight_tui.cli.options import open_bank, open_memory
from hindsight_tui.cli.output import progress_bar

if TYPE_CHECKING:
    from engine.bank import Bank
    from engine.memory import Memory


def open_app() -> None:
    _need_terminal()
    gc.disable()  # until the app is up: all that is loaded before then stays
    _run(open_memory(), open_bank())


@click.command()
def demo() -> None:
    """Open the app on sample conversations, in a throwaway home."""
    from hindsight_tui.demo.project import demo_memory

    _need_terminal()
    with ExitStack() as demo:
        with progress_bar() as progress:
            memory, bank = demo.enter_context(demo_memory(Home.from_environment().cache, progress))
        _run(memory, bank)


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InvalidInputError('the app needs a terminal; use a command such as "facts" or "recall" (see --help)')


def _run(memory: "Memory", bank: "Bank") -> None:
    os.environ.setdefault("TEXTUAL_FPS", "120")  # each change waits for the next frame, and a key may cause three
    from hindsight_tui.app import HindsightApp

    app = HindsightApp(memory, bank)
    app.run()
    if app.return_code:
        click.get_current_context().exit(2)

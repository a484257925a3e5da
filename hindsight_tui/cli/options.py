"""Options that several commands share, and the memory and bank that they select."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from engine.home import Home

if TYPE_CHECKING:
    from engine.bank import Bank
    from engine.local_bank import LocalBank
    from engine.memory import Memory

Command = TypeVar("Command", bound=Callable[..., Any])


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    """Keeps an option where the whole invocation sees it, so it may come before or after the command's name."""
    if value is not None:
        context.meta[str(option.name)] = value


def bank_option(command: Command) -> Command:
    """Not passed to the command, which calls `open_bank` or `open_local_bank`."""
    text = "The bank to use, instead of this repository's."
    return click.option("--bank", metavar="NAME", expose_value=False, callback=_remember, help=text)(command)


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
all_repos_option = click.option("--all-repos", is_flag=True, help="Every repository that has conversations on disk.")


def open_memory() -> "Memory":
    """One for the whole invocation, closed when it ends."""
    from engine.memory import Memory

    context = click.get_current_context().find_root()
    if "memory" not in context.meta:
        context.meta["memory"] = context.with_resource(Memory(Home.from_environment()))
    memory: Memory = context.meta["memory"]
    return memory


def open_local_bank(create: bool = False) -> "LocalBank":
    name = click.get_current_context().meta.get("bank")
    return open_memory().bank_at(Path.cwd()) if name is None else open_memory().bank_named(name, create)


def open_bank(create: bool = False) -> "Bank":
    return open_local_bank(create)

"""Options that several commands share, and the memory and bank that they select."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from engine.errors import InvalidInputError
from engine.home import Home

if TYPE_CHECKING:
    from engine.bank import Bank
    from engine.desks import Desk
    from engine.local_bank import LocalBank
    from engine.memory import Memory
    from engine.remote.bank import RemoteBank
    from engine.remote.servers import Server

LEAVING_SECONDS = 0.2  # how long a process that is ending waits for its background work
Command = TypeVar("Command", bound=Callable[..., Any])


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    """Keeps an option where the whole invocation sees it, so it may come before or after the command's name."""
    if value is not None:
        context.meta[str(option.name)] = value


def bank_option(command: Command) -> Command:
    """These are not passed to the command, which calls `open_bank` or `open_local_bank`."""
    for name, metavar, text in (
        ("--api-url", "URL", "Use a bank on the Hindsight server at this address."),
        ("--remote", "NAME", "Use a bank on this saved server."),
        ("--bank", "NAME", "The bank to use, instead of this repository's."),
    ):
        command = click.option(name, metavar=metavar, expose_value=False, callback=_remember, help=text)(command)
    return command


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would change.")
all_repos_option = click.option("--all-repos", is_flag=True, help="Every repository that has conversations on disk.")


def open_memory() -> "Memory":
    """One for the whole invocation, closed when it ends."""
    from engine.memory import Memory

    context = click.get_current_context().find_root()
    if "memory" not in context.meta:
        context.meta["memory"] = opened = Memory(Home.from_environment())
        context.call_on_close(partial(opened.close, **context.obj or {}))
    memory: Memory = context.meta["memory"]
    return memory


def chosen_server() -> "Server | None":
    options = click.get_current_context().meta
    if "remote" in options and "api_url" in options:
        raise click.UsageError("give --remote or --api-url, not both")
    if "remote" not in options and "api_url" not in options:
        return None
    from engine.remote.servers import server_at, server_named

    home = Home.from_environment()
    return server_named(home, options["remote"]) if "remote" in options else server_at(home, options["api_url"])


def bank_here(create: bool = False) -> "LocalBank":
    """The local bank, even if a server is chosen too."""
    name = click.get_current_context().meta.get("bank")
    return open_memory().bank_at(Path.cwd()) if name is None else open_memory().bank_named(name, create)


def open_local_bank(create: bool = False) -> "LocalBank":
    if chosen_server():
        raise InvalidInputError("this works only on a bank on this machine; leave out --remote and --api-url")
    return bank_here(create)


def open_remote_bank(create: bool = False) -> "RemoteBank | None":
    """None unless a server is chosen. Without --bank, it is the one named like this repository's."""
    options = click.get_current_context().meta
    if "remote bank" not in options and (server := chosen_server()):
        from engine.remote.bank import RemoteBank
        from engine.remote.client import Client
        from engine.remote.sharing import name_on

        database = open_memory().database
        name = options.get("bank") or name_on(database, bank_here().id, server)
        options["remote bank"] = RemoteBank(database, Client(server), name, create=create)
    return options.get("remote bank")


def open_bank(create: bool = False) -> "Bank":
    return open_remote_bank(create) or open_local_bank(create)


def open_defense(all_repos: bool = False) -> "Desk":
    from engine.desks import defense_of

    return defense_of(open_bank(), all_repos)

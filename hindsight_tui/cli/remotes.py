"""Servers, and sharing a bank through one."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from engine.errors import HindsightError, InvalidInputError
from hindsight_tui.cli.options import (
    bank_here,
    bank_option,
    chosen_server,
    dry_run_option,
    json_option,
    open_memory,
)
from hindsight_tui.cli.output import print_json, progress_bar, report, say, say_table, warn
from hindsight_tui.display import counted, one_line

if TYPE_CHECKING:
    from engine.remote.bank import RemoteBank
    from engine.remote.servers import Server


@click.group(invoke_without_command=True)
@bank_option
@json_option
@click.pass_context
def remote(context: click.Context, as_json: bool) -> None:
    """List, add and remove Hindsight servers.

    Listing contacts none. Other commands use one when given --remote NAME or --api-url URL.
    """
    if context.invoked_subcommand:
        return
    from engine.remote.servers import known_servers
    from engine.remote.sharing import shares

    memory = open_memory()
    servers, names = known_servers(memory.home), memory.registry.names()
    shared = [
        {"bank": names[row.bank], "purpose": row.purpose, "address": row.address, "remote_bank": row.remote_bank}
        for row in shares(memory.database)
    ]
    if as_json:
        print_json({"servers": list(map(_server_json, servers)), "shares": shared})
        return
    for server in servers:
        origin = "" if server.saved else "  (named by Hindsight's plugin)"
        say(f"{server.name}  {server.address}  {'with' if 'Authorization' in server.headers else 'no'} token{origin}")
    for row in shared:
        verb = "is pushed while watching to" if row["purpose"] == "push" else "recalls from"
        say(f"{row['bank']} {verb} {row['remote_bank']} on {row['address']}")
    if not servers and not shared:
        warn('No servers. "hindsight-tui remote add NAME URL" saves one.')


@remote.command("add")
@click.argument("name")
@click.argument("url")
@click.option("--tenant", help='The tenant in /v1/{tenant}/. The default is "default".')
@click.option("--token-variable", metavar="NAME", help="The environment variable that holds this server's token.")
def add_server(name: str, url: str, tenant: str | None, token_variable: str | None) -> None:
    """Save a server under a name. Its token is never saved."""
    from engine.remote.servers import save_server

    server = save_server(open_memory().home, name, url, tenant, token_variable)
    say(f'Saved {server.name}. "hindsight-tui banks --remote {server.name}" lists its banks.')
    if server.url.startswith("http:") and not server.on_this_machine:
        warn("warning: over http://, anyone on the network can read the token and the text")


@remote.command("remove")
@click.argument("name")
def remove_server(name: str) -> None:
    """Forget a server, and stop pushing to it and recalling from it."""
    from engine.remote.servers import server_named
    from engine.remote.sharing import forget_server

    memory = open_memory()
    server = server_named(memory.home, name)
    forget_server(memory.database, server)
    say(f"Nothing more goes to {server.name}. What it was sent stays there.")


@remote.command("recall")
@click.option("--from", "name", metavar="BANK", help="The server's bank. The default has this bank's name.")
@click.option("--off", is_flag=True, help="Recall from this machine again.")
@bank_option
def recall_from_server(name: str | None, off: bool) -> None:
    """Make the hook and the MCP tools recall from a server."""
    from engine.remote import sharing

    database, local = open_memory().database, bank_here()
    if off:
        sharing.stop_recalling(database, local.id)
        say(f"Agents recall from {local.name} on this machine.")
        return
    bank = _counterpart(local.id, name, create=False)
    sharing.start_recalling(database, local.id, bank)
    say(f"Agents recall from {bank.name}. Each prompt is screened, then sent there.")


@click.command()
@click.option("--to", "name", metavar="BANK", help="The server's bank. The default has this bank's name.")
@click.option("--watch/--no-watch", default=None, help="Also push every later change while watching; or stop that.")
@dry_run_option
@bank_option
@json_option
def push(name: str | None, watch: bool | None, dry_run: bool, as_json: bool) -> None:
    """Send this bank's screened conversations to a server.

    Edits and deletions follow with the next push. Without --remote or --api-url, it goes where it went last.
    """
    from engine.remote import sharing

    database, local = open_memory().database, bank_here()
    if watch is False and not dry_run:
        sharing.stop_watching(database, local.id)
        report({"watching": False}, f"{local.name} is no longer pushed while watching.", as_json)
        return
    bank = _counterpart(local.id, name, create=True)
    with progress_bar() as progress:
        pushed = sharing.push_now(database, local.id, bank, bool(watch), progress, dry_run)
    if as_json:
        print_json({"bank": bank.id, "server": bank.server.address, "dry_run": dry_run, **asdict(pushed)})
    elif not any(asdict(pushed).values()):
        say(f'{local.name} has nothing to push. "hindsight-tui sync" reads conversations.')
    else:
        counts = f"{counted(pushed.sent, 'conversation')} to {bank.name}, {pushed.removed:,} removed"
        say(f"{'Would push' if dry_run else 'Pushed'} {counts}, {pushed.unchanged:,} unchanged.")
    if watch and not dry_run:
        warn("Later changes are pushed while the app, watch or an MCP server runs.")
    for refusal in pushed.refused:
        warn(f"not pushed: {refusal}")
    if pushed.refused:
        raise HindsightError(f"the server refused {counted(len(pushed.refused), 'conversation')}")


def print_banks_on(server: "Server", words: str, as_json: bool) -> None:
    from engine.remote.client import Client
    from engine.remote.lookup import list_banks

    found = [bank for bank in list_banks(Client(server)) if words.casefold() in bank.name.casefold()]
    if as_json:
        print_json({"server": server.address, "banks": list(map(asdict, found))})
        return
    say_table([(one_line(bank.name), f"{counted(bank.facts, 'fact')} on {server.name}") for bank in found])
    if not found:
        warn(f"No bank on {server.name}{' matches' if words else ''}.")


def _counterpart(bank_id: int, name: str | None, create: bool) -> "RemoteBank":
    from engine.remote import sharing
    from engine.remote.bank import RemoteBank
    from engine.remote.client import Client
    from engine.remote.servers import server_at

    database = open_memory().database
    last = sharing.share_of(database, bank_id, "push")
    server = chosen_server() or (last and server_at(database.home, last.address))
    if not server:
        raise InvalidInputError("name the server, with --remote NAME or --api-url URL")
    # A name to write to is taken as it is, so that a bank is never pushed into one that only resembles it.
    return RemoteBank(database, Client(server), name or sharing.name_on(database, bank_id, server), exact=create)


def _server_json(server: "Server") -> dict[str, object]:
    shown = {"name": server.name, "url": server.url, "tenant": server.tenant, "saved": server.saved}
    return {**shown, "has_token": "Authorization" in server.headers}

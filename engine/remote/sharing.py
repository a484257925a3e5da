"""Which local bank is pushed to, or recalled from, which server. For a bank that is not, each call is one query."""

import time
from typing import TYPE_CHECKING, Any, Literal

from sqlalchemy import delete, insert, update
from sqlmodel import col, select

from engine.banks.registry import Registry
from engine.errors import HindsightError
from engine.progress import Progress, quietly
from engine.store.database import Database
from engine.store.remote_tables import ShareRow

if TYPE_CHECKING:
    from engine.remote.bank import RemoteBank
    from engine.remote.push import Pushed
    from engine.remote.servers import Server

Purpose = Literal["push", "recall"]
HOOK_SECONDS = 2.0  # leaves the hook time to ask the local bank instead
_RETRY_SECONDS = 50


def share_of(database: Database, bank_id: int, purpose: Purpose) -> Any:
    with database.reading() as connection:
        return connection.execute(select(ShareRow).filter_by(bank=bank_id, purpose=purpose)).first()


def share(database: Database, bank_id: int, purpose: Purpose, bank: "RemoteBank", watching: bool = False) -> None:
    row = {"bank": bank_id, "purpose": purpose, "address": bank.server.address, "remote_bank": bank.id}
    with database.writing() as connection:
        connection.execute(insert(ShareRow).prefix_with("OR REPLACE"), {**row, "watching": watching})


def stop_watching(database: Database, bank_id: int) -> None:
    _note(database, bank_id, watching=False, problem=None)


def start_recalling(database: Database, bank_id: int, bank: "RemoteBank") -> None:
    if problems := bank.status().problems:
        raise HindsightError(problems[0])
    share(database, bank_id, "recall", bank)
    Registry(database).follow(bank_id)


def stop_recalling(database: Database, bank_id: int) -> None:
    with database.writing() as connection:
        connection.execute(delete(ShareRow).filter_by(bank=bank_id, purpose="recall"))


def forget_server(database: Database, server: "Server") -> None:
    """Nothing is sent to it again. What it was sent stays there."""
    from engine.settings import save_setting

    with database.writing() as connection:
        connection.execute(delete(ShareRow).filter_by(address=server.address))
    if server.saved:
        save_setting(database.home, "remotes", server.name, value=None)


def shares(database: Database) -> list[Any]:
    """Those in force, by which text leaves the machine unasked."""
    with database.reading() as connection:
        in_force = select(ShareRow).where(col(ShareRow.watching) | (col(ShareRow.purpose) == "recall"))
        return list(connection.execute(in_force.order_by("bank", "purpose")).all())


def name_on(database: Database, bank_id: int, server: "Server") -> str:
    """The bank on this server that stands for the local one."""
    with database.reading() as connection:
        tied = connection.scalar(select(ShareRow.remote_bank).filter_by(bank=bank_id, address=server.address))
    return tied or Registry(database).names()[bank_id]


def shared_bank(database: Database, row: Any, seconds: float | None = None) -> "RemoteBank":
    from engine.remote.bank import RemoteBank
    from engine.remote.client import WORK_SECONDS, Client
    from engine.remote.servers import server_at

    client = Client(server_at(database.home, row.address), seconds or WORK_SECONDS)
    bank = RemoteBank(database, client, row.remote_bank, exact=True)
    bank.outgoing.bank_id = row.bank
    return bank


def recalling_bank(database: Database, bank_id: int, seconds: float = HOOK_SECONDS) -> "RemoteBank | None":
    """The bank that agents should ask instead of the local one, if the user has set one."""
    if (row := share_of(database, bank_id, "recall")) is None:
        return None
    bank = shared_bank(database, row, seconds)
    bank.traced = False
    return bank


def push_now(
    database: Database, bank_id: int, remote: "RemoteBank", watch: bool, progress: Progress, dry_run: bool = False
) -> "Pushed":
    """Remembers where the bank went, unless it is being pushed elsewhere while watching."""
    from engine.remote.push import Push

    pushed = Push(database, bank_id, remote).run(progress, dry_run, verify=True)
    last = share_of(database, bank_id, "push")
    watched = bool(last and last.watching)
    same = last and (last.address, last.remote_bank) == (remote.server.address, remote.id)
    if not dry_run and (watch or same or not watched):
        share(database, bank_id, "push", remote, watch or watched)
    if watch and not dry_run:
        Registry(database).follow(bank_id)
    return pushed


def push_while_watching(database: Database, bank_id: int, progress: Progress = quietly) -> None:
    """A failure is kept for `sharing_problems`, and tried again by a call a minute later."""
    row = share_of(database, bank_id, "push")
    if row is None or not row.watching or (row.problem and abs(time.time() - row.tried_at) < _RETRY_SECONDS):
        return
    from engine.remote.push import Push, bank_stamp

    if (stamp := bank_stamp(database, bank_id)) == row.stamp:
        return
    try:
        pushed = Push(database, bank_id, shared_bank(database, row)).run(progress)
    except HindsightError as error:
        _note(database, bank_id, problem=str(error))
    else:
        _note(database, bank_id, stamp=stamp, problem=next(iter(pushed.refused), None))


def sharing_problems(database: Database, bank_id: int) -> list[str]:
    row = share_of(database, bank_id, "push")
    return [f"not pushed: {row.problem}"] if row and row.problem else []


def destination(database: Database, bank_id: int) -> str | None:
    """Where this bank's text goes unasked, in a few words."""
    verbs = {"push": "pushes to", "recall": "recalls from"}
    rows = [row for row in shares(database) if row.bank == bank_id]
    hosts = [row.address.split("/")[2] for row in rows]
    if len(rows) == 2 and hosts[0] == hosts[1]:
        return f"shared on {hosts[0]}"
    return ", ".join(f"{verbs[row.purpose]} {host}" for row, host in zip(rows, hosts, strict=True)) or None


def _note(database: Database, bank_id: int, **values: object) -> None:
    with database.writing() as connection:
        connection.execute(
            update(ShareRow).filter_by(bank=bank_id, purpose="push"), {**values, "tried_at": time.time()}
        )

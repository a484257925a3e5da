"""Memory Defense for a bank of either kind."""

from typing import TYPE_CHECKING, TypeAlias, cast

from engine.bank import Bank
from engine.defense.desk import Defense
from engine.errors import InvalidInputError
from engine.local_bank import LocalBank

if TYPE_CHECKING:
    from engine.remote.bank import RemoteBank
    from engine.remote.defense import ServerDefense

Desk: TypeAlias = "Defense | ServerDefense"


def defense_of(bank: Bank, all_repos: bool = False) -> Desk:
    if isinstance(bank, LocalBank):
        return Defense(bank.database, bank.id, bank.service, all_repos)
    from engine.remote.defense import ServerDefense

    if all_repos:
        raise InvalidInputError("a server is audited one bank at a time; give --bank instead of --all-repos")
    remote = cast("RemoteBank", bank)
    remote.desk = remote.desk or ServerDefense(remote)
    return remote.desk

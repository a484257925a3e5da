"""The servers in the list of banks, and the banks of those that the user has chosen."""

from typing import TYPE_CHECKING, NamedTuple

from engine.bank import Bank
from engine.memory import Memory
from engine.remote.servers import Server, known_servers

if TYPE_CHECKING:
    from engine.remote.lookup import ListedBank


class Shelved(NamedTuple):
    server: Server
    bank: "ListedBank | None" = None  # none for the server's own row

    @property
    def key(self) -> str:
        """No local bank's name has a line break."""
        return f"{self.server.address}\n{self.bank.name if self.bank else ''}"


class ServerShelf:
    """Its methods block, but for `rows`. The client is imported when a server is first contacted."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._servers: dict[str, Server] = {}
        self._banks: dict[str, list[ListedBank]] = {}
        self.contacted = False

    @property
    def servers(self) -> list[Server]:
        return list(self._servers.values())

    def rows(self) -> list[Shelved]:
        return [Shelved(each, bank) for each in self.servers for bank in (None, *self._banks.get(each.address, ()))]

    def is_connected(self, server: Server) -> bool:
        return server.address in self._banks

    def read_settings(self) -> None:
        unsaved = {server.address: server for server in self.servers if self.is_connected(server)}
        self._servers = unsaved | {server.address: server for server in known_servers(self._memory.home)}

    def connect(self, server: Server) -> None:
        from engine.remote.client import Client
        from engine.remote.lookup import list_banks

        self.contacted = True
        self._servers = {**self._servers, server.address: server}
        self._banks = {**self._banks, server.address: list_banks(Client(server))}

    def bank(self, server: Server, name: str) -> Bank:
        from engine.remote.bank import RemoteBank
        from engine.remote.client import Client

        return RemoteBank(self._memory.database, Client(server), name, exact=True)

    def forget(self, server: Server) -> None:
        from engine.remote.sharing import forget_server

        forget_server(self._memory.database, server)
        self._banks = {address: banks for address, banks in self._banks.items() if address != server.address}
        self.read_settings()

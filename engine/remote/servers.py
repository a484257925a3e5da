"""The servers that the user has named, and the credentials that belong to each. Nothing here contacts one."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from engine.banks.plugin import PluginSettings
from engine.errors import InvalidInputError, NotFoundError
from engine.home import Home
from engine.settings import load_settings, save_setting

PLUGIN = "plugin"  # the name of the server in the settings of Hindsight's own plugin
TOKEN_VARIABLE = "HINDSIGHT_API_TOKEN"
DEFAULT_TENANT = "default"
_CLOUD = "https://api.hindsight.vectorize.io"
_DAEMON_PORT = 9077
_NAME = re.compile(r"\w[\w.:-]{0,63}")
_KEYS = ("url", "tenant", "token_variable")


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    tenant: str = DEFAULT_TENANT
    token_variable: str | None = None
    saved: bool = False
    headers: dict[str, str] = field(default_factory=dict, repr=False, compare=False)  # they hold the token

    @property
    def address(self) -> str:
        """What --api-url takes to reach it."""
        return self.url if self.tenant == DEFAULT_TENANT else f"{self.url}/v1/{self.tenant}"

    @property
    def on_this_machine(self) -> bool:
        return urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")


def known_servers(home: Home) -> list[Server]:
    """Those saved, then the plugin's if it names another."""
    servers = [_saved(home, name, entry) for name, entry in load_settings(home).remotes.items()]
    offered = _plugins(home)
    if offered and all(offered.name != each.name and offered.address != each.address for each in servers):
        servers.append(offered)
    return [_with_credentials(server, offered) for server in servers]


def server_named(home: Home, name: str) -> Server:
    offered = _plugins(home)
    for server in (*known_servers(home), *([_with_credentials(offered, offered)] if offered else [])):
        if server.name.casefold() == name.strip().casefold():
            return server
    raise NotFoundError('no server is saved under that name; "hindsight-tui remote" lists them')


def server_at(home: Home, address: str) -> Server:
    server = _parsed(address)
    known = next((each for each in known_servers(home) if each.address == server.address), None)
    return known or _with_credentials(server, _plugins(home))


def save_server(home: Home, name: str | None, address: str, tenant: str | None, token_variable: str | None) -> Server:
    server = _parsed(address, tenant, token_variable)
    name = (name or server.name).strip()
    if not _NAME.fullmatch(name):
        raise InvalidInputError("a server's name is up to 64 letters, digits, - and _")
    if any(each.casefold() == name.casefold() for each in load_settings(home).remotes):
        raise InvalidInputError(f"a server named {name} is saved already; remove it first")
    entry = {"url": server.url, "tenant": server.tenant, "token_variable": token_variable}
    save_setting(home, "remotes", name, value={key: value for key, value in entry.items() if value})
    return server_named(home, name)


def _saved(home: Home, name: str, entry: Any) -> Server:
    try:
        values = {key.lower(): value for key, value in entry.items()} if isinstance(entry, dict) else {}
        if "url" not in values or any(key not in _KEYS or not isinstance(values[key], str) for key in values):
            raise InvalidInputError("it needs url, and may have tenant and token_variable, each in quotes")
        return replace(_parsed(values["url"], *map(values.get, _KEYS[1:])), name=name, saved=True)
    except InvalidInputError as error:
        raise InvalidInputError(f"{home.settings}: [remotes.{name}]: {error}") from None


def _parsed(address: str, tenant: str | None = None, token_variable: str | None = None) -> Server:
    """No message repeats what was typed, which may be a token put in the wrong place."""
    try:
        parts = urlsplit(address.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not address.isprintable() or " " in address.strip():
        raise InvalidInputError("a server's address starts with https:// or http://, as in http://localhost:8888")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InvalidInputError(f"an address cannot hold a password or a query; put the token in ${TOKEN_VARIABLE}")
    path = parts.path.rstrip("/")
    if api := re.search(r"/v1(?:/([^/]+))?$", path):
        path, tenant = path[: api.start()], tenant or api[1]
    if tenant and not _NAME.fullmatch(tenant):
        raise InvalidInputError("a tenant's name is up to 64 letters, digits, - and _")
    if token_variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", token_variable):
        raise InvalidInputError("give the name of the variable that holds the token, in capitals, and not the token")
    host = parts.netloc.lower()
    return Server(host, f"{parts.scheme}://{host}{path}", tenant or DEFAULT_TENANT, token_variable)


def _plugins(home: Home) -> Server | None:
    """The plugin falls back on the cloud when nothing is set. Here the cloud must be named, or have its token."""
    values = PluginSettings.load(home.roots).values

    def setting(key: str, variable: str) -> str:
        return str(values.get(key) or os.environ.get(f"HINDSIGHT_{variable}") or "").strip()

    mode, token = setting("serverMode", "SERVER_MODE").lower(), setting("apiToken", "API_TOKEN")
    address = setting("apiUrl", "API_URL") or (_CLOUD if mode == "cloud" or values.get("apiToken") else "")
    if mode == "daemon":
        address = f"http://127.0.0.1:{setting('apiPort', 'API_PORT') or _DAEMON_PORT}"
    try:
        server = _parsed(address)
    except InvalidInputError:
        return None
    extra = values.get("apiHeaders")
    headers = {str(name): str(value) for name, value in extra.items()} if isinstance(extra, dict) else {}
    return replace(server, name=PLUGIN, headers=headers | _bearer(token))


def _with_credentials(server: Server, plugins: Server | None) -> Server:
    """A token goes only to the server that it was given for."""
    if server.token_variable:
        return replace(server, headers=_bearer(os.environ.get(server.token_variable, "")))
    if plugins and plugins.url == server.url:
        return replace(server, headers=plugins.headers)
    token = os.environ.get(TOKEN_VARIABLE, "")
    is_the_plugins = plugins is not None and _bearer(token).items() <= plugins.headers.items()
    return replace(server, headers={} if is_the_plugins else _bearer(token))


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.strip()}"} if token.strip() else {}

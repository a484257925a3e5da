import os
import uuid
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from engine.errors import NotFoundError
from engine.remote.bank import RemoteBank
from engine.remote.client import Client
from engine.remote.servers import server_at
from tests.remote.stand_in import StandIn


@pytest.fixture(autouse=True)
def no_servers_from_the_environment(monkeypatch):
    for name in ("API_TOKEN", "API_URL", "API_PORT", "SERVER_MODE"):
        monkeypatch.delenv(f"HINDSIGHT_{name}", raising=False)


@pytest.fixture
def stand_in():
    server = StandIn()
    yield server
    server.close()


def bank_on(world, url, name="team", **options):
    return RemoteBank(world.memory.database, Client(server_at(world.home, url), **options), name, exact=True)


@pytest.fixture
def real(world):
    """An empty bank on the server that tests/remote/server.sh starts."""
    url = os.environ.get("HINDSIGHT_TEST_URL", "http://127.0.0.1:8888")
    assert urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1"), "these tests run only against loopback"
    bank = bank_on(world, url, f"test::{uuid.uuid4().hex[:12]}")
    bank.client.call("PUT", bank.path(), json={})
    yield bank
    with suppress(NotFoundError):
        bank.delete_bank()


def flags(bank):
    return "--api-url", bank.server.url, "--bank", bank.id

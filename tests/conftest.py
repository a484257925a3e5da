import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.clients.launcher import Clients
from tests.world import World

# Read before any test replaces HOME: the model and the compiled rules are shared between tests.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def world(tmp_path_factory, monkeypatch):
    """A throwaway home with one repository, which is also the working directory."""
    made = World(tmp_path_factory.mktemp("home"), CACHE)
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "CURSOR_CONFIG_DIR", "HINDSIGHT_CONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(made.user))
    monkeypatch.setenv("XDG_CACHE_HOME", str(CACHE))
    monkeypatch.chdir(made.repo)
    yield made
    made.close()


@pytest.fixture
def clients(world):
    """The real Claude Code and Codex against a stub model, for tests marked `clients`."""
    made = Clients(world)
    yield made
    made.model.close()

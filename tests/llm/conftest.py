import os
import random
import string

import pytest
from click.testing import CliRunner

from engine.llm.desk import LlmDesk
from engine.llm.extraction import Extraction
from engine.llm.options import save_options
from engine.progress import quietly
from hindsight_tui.cli.main import cli
from tests.llm.server import LlmServer

MODELS = {"openai": "openai/gpt-4o-mini", "anthropic": "anthropic/claude-haiku-4-5"}
KEY = "test-key-" + "7" * 12


def github_token(seed=1):
    return "ghp" + "_" + "".join(random.Random(seed).choices(string.ascii_letters + string.digits, k=36))


def turn_on(world, protocol="openai", **options):
    save_options(world.home, enabled=True, **{"model": MODELS[protocol]} | options)


def command(*arguments, stdin=None):
    """In this process, which has paid for litellm's import already. Returns what it printed, or raises."""
    return CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False).stdout


def approve(world, **options):
    desk = LlmDesk(world.bank)
    desk.approve(desk.estimate(**options))


def extract(world):
    extraction = Extraction(world.memory.database, world.bank.id, quietly)
    extraction.run()
    return extraction.tally


@pytest.fixture
def server(world, monkeypatch):
    """Both vendors' keys are in the environment, and both vendors' addresses lead to this server."""
    made = LlmServer()
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_API_BASE", "_BASE_URL"))]:
        monkeypatch.delenv(name)
        world.env.pop(name)
    variables = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{made.url}/v1"}
    variables |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": made.url}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    world.env |= variables
    yield made
    made.close()
    assert made.strays == []

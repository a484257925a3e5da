import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from engine.errors import StoreError
from engine.store.database import Database
from hindsight_tui.cli.main import COMMANDS, cli
from tests.core.test_sync import DECISION


def invoke(*arguments, stdin=None):
    result = CliRunner().invoke(cli, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_sync_recall_edit_and_delete(world):
    conversation = world.conversation(DECISION, "Understood.")
    assert json.loads(invoke("status", "--json"))["synced"] is False
    invoke("sync")
    assert json.loads(invoke("status", "--json")).items() >= {"synced": True, "watching": False, "facts": 1}.items()
    answers = invoke("recall", "--json", "-", stdin="日時の保存形式は？\r\n\n").splitlines()
    (fact,), nothing = (json.loads(line)["results"] for line in answers)
    assert "UTC" in fact["text"] and "overseas" in fact["reason"] and nothing == []
    assert (fact["kind"], fact["source"]["session"]) == ("decision", conversation.session)
    assert "Store JST" in invoke("edit", fact["id"][:6], "Store JST")
    invoke("delete", fact["id"], "--yes")
    assert json.loads(invoke("facts", "--json")) == {"facts": []}


def test_text_cannot_drive_the_terminal(world):
    invoke("retain", "Title \x1b]0;owned\x07 and \x9b2J stay text")
    assert not {"\x1b", "\x07", "\x9b"} & set(invoke("facts") + invoke("facts", "--json"))
    assert "\x1b]0;owned" in json.loads(invoke("facts", "--json"))["facts"][0]["text"]


@pytest.mark.parametrize("day", ["2020-01-31", "2020/1/31", "31 Jan 2020", "2020年1月31日"])
def test_a_date_may_be_spelt_several_ways(world, day):
    invoke("retain", "Prices include tax")
    assert "Prices" in invoke("facts", "--since", day)
    assert "Prices" not in invoke("facts", "--until", day)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["delete", "ffff", "--yes"], "no fact has that id"),
        (["delete", "--whole-bank"], "--yes"),
        (["facts", "--bank", "nowhere"], "no bank is named"),
        (["facts", "--since", "01/02/2020"], "date"),
        ([], "needs a terminal"),
    ],
)
def test_an_error_names_its_cause_and_exits_2(world, arguments, cause):
    message = world.run(*arguments, code=2).stderr
    assert cause in message and "Traceback" not in message


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_takes_a_bank(name):
    assert "--bank" in invoke(name, "--help") or name in ("demo", "hook", "completions")


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("hindsight_tui.agents.hook", ["click", "sqlalchemy", "dataclasses", "numpy"]),
        ("hindsight_tui.cli.main", ["sqlalchemy", "textual", "numpy"]),
        ("hindsight_tui.app", ["chromadb", "onnxruntime", "litellm", "networkx", "whoosh", "numpy", "httpx"]),
        ("hindsight_tui.agents.mcp_server", ["sqlalchemy", "chromadb", "onnxruntime", "numpy"]),
        ("engine.service.holder", ["chromadb", "litellm", "textual", "httpx"]),
    ],
)
def test_starting_loads_nothing_heavy(module, spared):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert [name for name in spared if name in loaded] == []


def test_an_sqlite_that_is_too_old_is_named(world, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"3\.37 or later"):
        Database(world.home)
    assert not world.home.data.exists()

"""kill -9 at random steps of each operation that writes. KILLS sets how many times for each."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from engine.errors import NotFoundError
from engine.memory import Memory
from engine.store import migrations
from engine.values import FactFilter, Query
from tests.agents.test_hook import TOKEN
from tests.core.test_commands import invoke
from tests.core.test_curating import CODENAME, ECHO
from tests.core.test_sync import DECISION, LATER

KILLS = int(os.environ.get("KILLS", 1))
OPERATIONS = ["sync", "edit", "delete", "conversation", "merge", "rules", "purge", "import", "rebuild", "install"]


def prepare(world, operation):
    """Returns the command's arguments."""
    first = world.conversation(CODENAME, ECHO, f"Deploy the billing service with {TOKEN} today", days_ago=5)
    world.conversation(DECISION, "Understood.", LATER, "The worker starts with the web process.").tool_output(TOKEN)
    if operation == "sync":
        return ["sync"]
    invoke("sync")
    with Memory(world.home) as memory:
        facts = memory.bank_at(world.repo).facts(FactFilter("Quillmoth")).page(0, 9)
    fact_id = next(fact.id for fact in facts if fact.author == "user")
    if operation == "import":
        invoke("export", str(world.repo / "bank.zip"))
        shutil.rmtree(world.home.roots.claude / "projects")
        shutil.rmtree(world.home.data)
    if operation == "rebuild":
        shutil.rmtree(world.home.data / "indexes")
    if operation == "rules":
        invoke("defense", "--add", "codename", "(?i)quillmoth")
    if operation == "merge":
        invoke("retain", "The Kestrel worker needs a lock", "--bank", "other")
    return {
        "conversation": ["delete", "--conversation", first.session, "--yes"],
        "rules": ["defense", "--apply", "--yes"],
        "merge": ["banks", "--bank", "other", "--merge-into", "shop", "--yes"],
        "install": ["install", "claude-code", "--yes"],
        "edit": ["edit", fact_id, "Call the billing service Ledger", "--reason", ""],
        "delete": ["delete", fact_id, "--yes"],
        "purge": ["purge", "--all", "--transcripts", "--yes"],
        "import": ["import", "bank.zip"],
        "rebuild": ["sync"],
    }[operation]


def outcome(world):
    invoke("sync")
    with Memory(world.home) as memory:
        bank = memory.bank_at(world.repo)
        facts = sorted(bank.facts(FactFilter()).page(0, 99), key=lambda fact: fact.id)
        recalled = [
            [hit.fact.id for hit in bank.recall(Query(words, 1)).hits] for words in ("billing", "日時の保存形式")
        ]
        turns = [bank.detail(fact.id).turns for fact in facts]
    agents = [*world.home.roots.claude.rglob("*"), world.user / ".claude.json"]
    files = {
        path.name: path.read_bytes() for path in agents if path.suffix in (".jsonl", ".json", ".md") and path.exists()
    }
    return facts, turns, recalled, files, b"quillmoth" in world.stored_bytes()


def doomed(world, step, delay, arguments):
    program = [sys.executable, os.path.dirname(__file__) + "/doomed.py", str(step), str(delay)]  # noqa: PTH120
    return subprocess.run([*program, *arguments], cwd=world.repo, env=world.env, capture_output=True, text=True)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_killed_command_ends_as_an_undisturbed_one(world, tmp_path, operation):
    arguments = prepare(world, operation)
    folders = [world.home.data.parent, world.home.roots.claude]
    for folder in folders:
        folder.mkdir(exist_ok=True)
        shutil.copytree(folder, tmp_path / folder.name)
    undisturbed = doomed(world, 0, 0, arguments)
    assert undisturbed.returncode == 0, undisturbed.stderr
    steps, expected, chance, killed = int(undisturbed.stderr.split()[-1]), outcome(world), random.Random(operation), 0
    assert expected[0]
    for _ in range(KILLS * 3):
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / folder.name, folder)
        (world.user / ".claude.json").unlink(missing_ok=True)
        step, delay = chance.randrange(1, steps), chance.choice([0, chance.uniform(0, 0.03)])
        killed += doomed(world, step, delay, arguments).returncode == -signal.SIGKILL
        with suppress(NotFoundError):  # the deletion had got through
            invoke(*arguments)
        assert outcome(world) == expected, f"killed at step {step} of {steps}"
        if killed == KILLS:
            break
    assert killed == KILLS


def test_a_migration_killed_after_any_statement_leaves_the_old_version_whole(world, monkeypatch):
    world.bank.retain(DECISION)
    world.memory.close()
    statements = [
        "ALTER TABLE fact ADD stars",
        "UPDATE fact SET stars = coalesce(stars, 0) + 1",
        "CREATE TABLE new (x)",
    ]
    for done in range(1, len(statements) + 1):
        program = (
            "import os; from engine.store import migrations; from hindsight_tui.cli.main import run\n"
            f"def step(database): list(map(database.exec_driver_sql, {statements[:done]})); os.kill(os.getpid(), 9)\n"
            "migrations.MIGRATIONS = [*migrations.MIGRATIONS, step]; run(['facts'])"
        )
        assert subprocess.run([sys.executable, "-c", program], env=world.env).returncode == -signal.SIGKILL
    steps = [*migrations.MIGRATIONS, lambda connection: list(map(connection.exec_driver_sql, statements))]
    monkeypatch.setattr(migrations, "MIGRATIONS", steps)
    assert "UTC" in invoke("facts")
    with closing(sqlite3.connect(world.home.database)) as database:
        assert database.execute("SELECT stars FROM fact").fetchall() == [(1,)]

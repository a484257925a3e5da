"""A user's machine in a temporary folder: repositories, Claude Code conversations and the product."""

import json
import os
import re
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from engine.home import Home, Roots
from engine.memory import Memory
from engine.values import FactFilter

PROGRAM = str(Path(sys.executable).with_name("hindsight-tui"))
DAY = 86400
PATIENCE = float(os.environ.get("PATIENCE", 120))  # seconds; it only stops a broken test from hanging


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


class Conversation:
    def __init__(self, path, cwd, clock):
        self.path, self.cwd, self.clock = path, cwd, clock
        self.session = path.stem

    def record(self, role, content, **extra):
        self.clock += 1
        return {
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": str(uuid.uuid4()),
            "timestamp": datetime.fromtimestamp(self.clock, UTC).isoformat(),
            "cwd": str(self.cwd),
            "sessionId": self.session,
            **extra,
        }

    def append(self, *records):
        with self.path.open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        return self

    def says(self, *texts):
        """The user and the agent in turn, the user first."""
        for index, text in enumerate(texts):
            reply = [{"type": "text", "text": text}]
            self.append(self.record("assistant", reply) if index % 2 else self.record("user", text))
        return self

    def tool_output(self, text):
        result = {"type": "tool_result", "tool_use_id": "toolu_1", "content": text}
        return self.append(self.record("user", [result], toolUseResult={"stdout": text}))


class World:
    def __init__(self, user, cache):
        self.user = user.resolve()
        self.user.mkdir(parents=True, exist_ok=True)
        self.home = Home(self.user / ".hindsight/tui", cache / "hindsight-tui", Roots.under(self.user))
        self.env = {**os.environ, "HOME": str(self.user), "XDG_CACHE_HOME": str(cache)}
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "CURSOR_CONFIG_DIR", "HINDSIGHT_CONFIG"):
            self.env.pop(name, None)
        self.repo = self.repository("code/shop")
        self._processes = []

    @cached_property
    def memory(self):
        return Memory(self.home)

    @property
    def bank(self):
        return self.memory.bank_at(self.repo)

    def repository(self, name):
        folder = self.user / name
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "-q")
        return folder

    def conversation(self, *texts, cwd=None, days_ago=0.01):
        cwd = cwd or self.repo
        folder = self.home.roots.claude / "projects" / re.sub("[^A-Za-z0-9]", "-", str(cwd))[-200:]
        folder.mkdir(parents=True, exist_ok=True)
        return Conversation(folder / f"{uuid.uuid4()}.jsonl", cwd, int(time.time() - days_ago * DAY)).says(*texts)

    def retain(self):
        """Stores new turns without indexing them, which needs no model. Returns how many."""
        self.memory.registry.follow(self.bank.id)
        return sum(self.memory.retain_new([self.bank.id]).values())

    def sync(self):
        added = self.retain()
        assert self.memory.service.settle(self.bank.id) is None
        return added

    def facts(self, words="", **wanted):
        found = self.bank.facts(FactFilter(words, **wanted))
        return found.page(0, len(found))

    def texts(self):
        return " | ".join(f"{fact.text} {fact.reason or ''}".strip() for fact in self.facts())

    def stored_bytes(self):
        """Every file that we own, lower-cased. A child reads them: closing one here would drop SQLite's locks."""
        files = ["find", str(self.home.data), "-type", "f", "-exec", "cat", "{}", "+"]
        return subprocess.run(files, capture_output=True, check=False).stdout.lower()

    def run(self, *arguments, stdin="", code=0, cwd=None):
        done = subprocess.run(
            [PROGRAM, *arguments], cwd=cwd or self.repo, env=self.env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([PROGRAM, *arguments], cwd=self.repo, env=self.env, text=True, **quiet | options)
        self._processes.append(process)
        return process

    def close(self):
        for process in self._processes:
            with process:
                process.kill()
        if "memory" in vars(self):
            self.memory.close()

"""Writes the demo's conversations as Claude Code transcripts in a throwaway home, and retains them as any others."""

import json
import random
import string
import tempfile
import time
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engine.home import Home, Roots
from engine.inject.prompts import Prompt, PromptDesk
from engine.local_bank import LocalBank
from engine.memory import Memory
from engine.progress import Progress, quietly

_SECONDS_A_TURN = 200


@contextmanager
def demo_memory(cache: Path, progress: Progress = quietly) -> Iterator[tuple[Memory, LocalBank]]:
    script = tomllib.loads(Path(__file__).with_name("conversations.toml").read_text(encoding="utf-8"))["conversation"]
    with tempfile.TemporaryDirectory(prefix="hindsight-demo-", ignore_cleanup_errors=True) as folder:
        user = Path(folder).resolve()
        repository = _repository(user, "booking")
        with Memory(Home(user / ".hindsight/tui", cache, Roots.under(user))) as memory:
            bank = memory.bank_at(repository)
            memory.registry.follow(bank.id)
            for hooked in (False, True):
                for conversation in (each for each in script if each.get("hooked", False) == hooked):
                    place = _repository(user, conversation.get("repository", "booking"))
                    records = _write(memory.home.roots, place, conversation)
                    if hooked:
                        _run_hook(memory, bank, records)
                memory.sync([bank.id], progress)
            yield memory, bank


def _repository(user: Path, name: str) -> Path:
    """The least that git takes for an empty repository, so the demo needs no git."""
    git = user / "code" / name / ".git"
    for folder in ("objects", "refs"):
        (git / folder).mkdir(parents=True, exist_ok=True)
    (git / "HEAD").write_text("ref: refs/heads/main\n", encoding="utf-8")
    return git.parent


def _fake_secrets() -> dict[str, str]:
    letters = random.Random(7)

    def noise(length: int) -> str:
        return "".join(letters.choices(string.ascii_letters + string.digits, k=length))

    return {"password": noise(20), "stripe": "sk_" + "live_" + noise(32), "github": "gh" + "p_" + noise(36)}


def _write(roots: Roots, repository: Path, conversation: dict[str, Any]) -> list[dict[str, Any]]:
    session, start = str(uuid.uuid4()), time.time() - conversation["days_ago"] * 86400
    records, spoken = [], 0
    for index, turn in enumerate(conversation["turns"]):
        text = turn.format(**_fake_secrets())
        if text.startswith("$ "):
            role, block = "user", {"type": "tool_result", "tool_use_id": "toolu_demo", "content": text[2:]}
        else:
            role, block = ("user", "assistant")[spoken % 2], {"type": "text", "text": text}
            spoken += 1
        when = datetime.fromtimestamp(start + index * _SECONDS_A_TURN, UTC).isoformat()
        origin = {"uuid": str(uuid.uuid4()), "timestamp": when, "cwd": str(repository), "sessionId": session}
        records.append({"type": role, "message": {"role": role, "content": [block]}, **origin})
    path = roots.claude / "projects" / repository.name / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return records


def _run_hook(memory: Memory, bank: LocalBank, records: list[dict[str, Any]]) -> None:
    desk = PromptDesk(memory.database, lambda _, query: bank.recall(query))
    for record in (each for each in records if each["type"] == "user"):
        text, said_at = record["message"]["content"][0]["text"], datetime.fromisoformat(record["timestamp"]).timestamp()
        place = record["sessionId"], Path(record["cwd"]), None
        desk.answer(Prompt(memory.home.roots, "claude-code", *place, text, said_at, time.time()), {})
    desk.close()

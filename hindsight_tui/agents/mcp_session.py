"""What the MCP tools do, for one client in one repository. The engine is loaded on first use."""

import json
import os
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine import VERSION
from engine.errors import CancelledError, InvalidInputError
from engine.home import Home
from engine.values import Fact, FactFilter, Kind, Query

if TYPE_CHECKING:
    from engine.bank import Bank
    from engine.inject.recorder import Recorder
    from engine.local_bank import LocalBank
    from engine.memory import Memory

_SERVER_SECONDS = 60


class Session:
    def __init__(self, bank_name: str | None) -> None:
        self._bank_name = bank_name
        self._memory: Memory | None = None
        self._bank: LocalBank | None = None
        self._opening = threading.Lock()
        self._closed = threading.Event()

    def keep_following(self) -> None:
        """Also keeps this process ready to hold the lease, so that the hook finds a warm engine."""
        warm = False
        while not self._closed.is_set():
            with suppress(Exception, CancelledError):  # hindsight_diagnose meets the same failure, and reports it
                memory, bank = self._open()
                holder = memory.service.follow(memory.registry.names(followed_only=True).keys() & {bank.id})
                if holder.pid == os.getpid() and not warm:
                    from engine.defense.detect.vendors import load_early

                    load_early(memory.home.cache)  # or some prompt would wait for it
                    warm = True
            self._closed.wait(1)

    def close(self, seconds: float) -> None:
        self._closed.set()
        if self._memory and self._bank:
            self._recorder.flush()
            self._memory.close(seconds)

    def answering_bank(self) -> "Bank":
        from engine.remote.sharing import recalling_bank

        memory, bank = self._open()
        return recalling_bank(memory.database, bank.id, seconds=_SERVER_SECONDS) or bank

    def recall(self, query: str, limit: int, kind: Kind | None, max_tokens: int) -> str:
        from engine.inject.prompts import handed_over
        from engine.store.handovers import RECALLED

        started, bank = time.time(), self._open()[1]
        recalled = self.answering_bank().recall(
            Query(query, limit, max_tokens, FactFilter(kinds=(kind,) if kind else ()))
        )
        hits = [hit for hit in recalled.hits if not hit.fact.muted]
        session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")
        self._recorder.record(bank.id, RECALLED, session, started, facts=handed_over(hits))
        lines = [f"{_line(hit.fact)} [relevance {hit.relevance:.0%}]" for hit in hits] or ["Nothing was found."]
        return "\n".join([*lines, *recalled.notices])

    def retain(self, text: str, reason: str | None, kind: Kind | None) -> str:
        return f"Retained: {_line(self._writable().retain(text, reason, kind, by='agent'))}"

    def correct(self, fact_id: str, text: str, reason: str | None) -> str:
        bank = self._writable()
        bank.edit(fact_id, text, reason, by="agent")
        return f"Corrected: {_line(bank.detail(fact_id).fact)}"

    def ingest(self, title: str, content: str) -> str:
        self._writable().add_document(title, content, by="agent")
        return json.dumps({"ok": True})

    def sync_status(self) -> str:
        return json.dumps(asdict(self._open()[1].status()), ensure_ascii=False)

    def diagnose(self) -> str:
        from hindsight_tui.agents.checks import check_agents

        memory, bank = self._open()
        agents = [asdict(each) for each in check_agents(memory.home)]
        found = {"version": VERSION, "data": str(memory.home.data), **asdict(bank.status()), "agents": agents}
        return json.dumps(found, ensure_ascii=False)

    @cached_property
    def _recorder(self) -> "Recorder":
        from engine.inject.recorder import Recorder

        return Recorder(self._open()[0].database)

    def _writable(self) -> "LocalBank":
        from engine.banks.switches import mutes_for

        memory, bank = self._open()
        if setting := mutes_for(memory.home, bank.name, memory.registry.folders(bank.id)).everything:
            raise InvalidInputError(f"nothing is retained, because {setting}")
        return bank

    def _open(self) -> "tuple[Memory, LocalBank]":
        from engine.memory import Memory

        with self._opening:
            memory = self._memory = self._memory or Memory(Home.from_environment())
            name = self._bank_name
            self._bank = self._bank or (memory.bank_named(name) if name else memory.bank_at(Path.cwd()))
            return memory, self._bank


def _line(fact: Fact) -> str:
    from engine.inject.wording import fact_line

    replaced = f" [no longer holds: replaced by {fact.superseded_by}]" if fact.superseded_by else ""
    return f"[{fact.id}] {fact_line(fact, whole=True)}{replaced}"

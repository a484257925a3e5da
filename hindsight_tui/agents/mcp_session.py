"""What the MCP tools do, for one client in one repository. The engine is loaded on first use."""

import json
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

    def recall(self, query: str, limit: int, kind: Kind | None, max_tokens: int) -> str:
        from engine.inject.prompts import handed_over

        started, wanted = time.time(), FactFilter(kinds=(kind,) if kind else ())
        recalled = self._answering_bank().recall(Query(query, limit, max_tokens, wanted))
        hits = [hit for hit in recalled.hits if not hit.fact.muted]
        self._record(started, handed_over(hits))
        lines = [f"{_line(hit.fact)} [relevance {hit.relevance:.0%}]" for hit in hits] or ["Nothing was found."]
        return "\n".join([*lines, *recalled.notices])

    def reflect(self, query: str) -> str:
        from engine.reflect.tools import reflect_text

        return reflect_text(self._answering_bank(), query, self._recording())

    def list_pages(self) -> str:
        from engine.reflect.tools import list_pages_text

        return list_pages_text(self._answering_bank())

    def read_page(self, title: str) -> str:
        from engine.reflect.tools import read_page_text

        return read_page_text(self._answering_bank(), title, self._recording())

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

    def _answering_bank(self) -> "Bank":
        from engine.remote.sharing import recalling_bank

        memory, bank = self._open()
        return recalling_bank(memory.database, bank.id, seconds=_SERVER_SECONDS) or bank

    def _record(self, started: float, facts: list[dict[str, Any]]) -> None:
        """For the Activity view, and so that the agent repeating these facts makes no new ones."""
        from engine.store.handovers import RECALLED

        session = os.environ.get("CLAUDE_CODE_SESSION_ID", "")
        self._recorder.record(self._open()[1].id, RECALLED, session, started, facts=facts)

    def _recording(self) -> Callable[[list[Fact]], None]:
        started = time.time()
        return lambda facts: self._record(started, [{"id": fact.id} for fact in facts])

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

"""Answers the hook: screens a prompt for secrets, and chooses the facts that it is given."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlmodel import col, select

from engine.banks.registry import Registry
from engine.banks.switches import mutes_for
from engine.errors import HindsightError, describe
from engine.home import Roots
from engine.inject.activity import SILENT, STOPPED, WARNED
from engine.inject.failures import HOOK_DEADLINE_SECONDS
from engine.inject.held import held_by
from engine.inject.recorder import Recorder
from engine.inject.wording import memory_block
from engine.recall.relevance import worth_injecting
from engine.settings import load_settings
from engine.sources.compaction import Compactions
from engine.sources.reader import without_added_blocks
from engine.store.database import Database
from engine.store.handovers import INJECTED
from engine.store.tables import EventRow
from engine.text import encodable
from engine.values import MAX_QUERY_CHARACTERS, Fact, Hit, Query, Recalled

if TYPE_CHECKING:
    from engine.defense.screen import Screen

CANDIDATES = 12
_RESEND_SECONDS = 600  # for this long, sending a stopped prompt again lets it through


@dataclass(frozen=True, repr=False)  # no repr: the text is not screened
class Prompt:
    roots: Roots
    agent: str
    session: str
    directory: Path
    transcript: Path | None
    text: str
    asked_at: float
    started_at: float  # when the work on it began


@dataclass(frozen=True)
class Injection:
    text: str
    hits: list[Hit]
    silence: str = ""  # why there is no text


def choose(hits: list[Hit], held: Callable[[Fact], bool] = lambda _: False) -> Injection:
    """`hits` are the best `CANDIDATES` for a prompt."""
    relevant = [hit for hit in worth_injecting(hits) if not hit.fact.superseded_by]
    if not relevant:
        return Injection("", [], "nothing was relevant" if hits else "nothing was found")
    if not (allowed := [hit for hit in relevant if not hit.fact.muted]):
        return Injection("", [], "the relevant facts are muted")
    text, facts = memory_block(hit.fact for hit in allowed if not held(hit.fact))
    chosen = [hit for hit in allowed if hit.fact in facts]
    return Injection(text, chosen, "" if text else "the conversation already holds the relevant facts")


def handed_over(hits: list[Hit]) -> list[dict[str, Any]]:
    """For an event's detail."""
    return [{"id": hit.fact.id, "relevance": round(hit.relevance, 2), "ranks": hit.ranks} for hit in hits]


class PromptDesk:
    def __init__(self, database: Database, recall: Callable[[int, Query], Recalled]) -> None:
        self._database = database
        self._recall = recall
        self._registry = Registry(database)
        self._compactions = Compactions()
        self._screens: dict[int, Screen] = {}
        self._screening = threading.Lock()
        self._recorder = Recorder(database)
        self._stopped: dict[tuple[str, str], float] = {}  # ahead of their events, which an import may lock out

    def answer(self, prompt: Prompt, reply: dict[str, Any]) -> None:
        """Fills in `secrets`, `stop` and `context` as each is known, so that a `failure` loses no warning."""
        try:
            self._answer(prompt, reply)
        except Exception as error:
            reply["failure"] = describe(error)

    def close(self) -> None:
        self._recorder.flush()

    def _answer(self, prompt: Prompt, reply: dict[str, Any]) -> None:
        # The agent's directory follows its `cd`, but a conversation belongs where it started.
        known = prompt.transcript and self._registry.bank_holding(prompt.transcript)
        bank_id = known or self._registry.bank_of(prompt.directory, prompt.roots)
        if kinds := self._secret_kinds(bank_id, prompt.text):
            reply["secrets"] = kinds
            mark = self._database.digest("prompt", prompt.text.strip())
            stop = load_settings(self._database.home).guard_prompts and not self._was_stopped(prompt.session, mark)
            self._record(bank_id, prompt, STOPPED if stop else WARNED, kinds=kinds, mark=mark)
            if stop:
                reply["stop"], self._stopped[prompt.session, mark] = True, prompt.asked_at
                return
        injection = self._injection(bank_id, prompt)
        if injection.text and time.time() - prompt.started_at > HOOK_DEADLINE_SECONDS:
            injection = Injection("", [], "the answer came too late")  # or its facts would count as given
        reply["context"] = injection.text
        if injection.text:
            self._record(bank_id, prompt, INJECTED, facts=handed_over(injection.hits))
        else:
            self._record(bank_id, prompt, SILENT, why=injection.silence)

    def _injection(self, bank_id: int, prompt: Prompt) -> Injection:
        home = self._database.home._replace(roots=prompt.roots)
        name = self._registry.names()[bank_id]
        if muted := mutes_for(home, name, [prompt.directory], prompt.agent).injection:
            return Injection("", [], muted)
        if not (typed := without_added_blocks(encodable(prompt.text))[:MAX_QUERY_CHARACTERS]):
            return Injection("", [], "nothing was typed")
        since = self._compactions.latest(prompt.agent, prompt.transcript) if prompt.transcript else 0
        with self._database.reading() as connection:
            held = held_by(connection, bank_id, prompt.agent, prompt.session, since, prompt.asked_at)
        return choose(self._hits(bank_id, typed), held)

    def _hits(self, bank_id: int, typed: str) -> list[Hit]:
        from engine.remote.sharing import recalling_bank

        if server := recalling_bank(self._database, bank_id):
            with suppress(HindsightError):  # the local bank answers instead
                return server.recall(Query(typed, CANDIDATES)).hits
        return self._recall(bank_id, Query(typed, CANDIDATES)).hits

    def _secret_kinds(self, bank_id: int, text: str) -> list[str]:
        from engine.defense.screen import Screen

        with self._screening:
            if bank_id not in self._screens:
                self._screens[bank_id] = Screen(self._database, bank_id)
            return self._screens[bank_id].certain_kinds(text)

    def _was_stopped(self, session: str, mark: str) -> bool:
        since = time.time() - _RESEND_SECONDS
        lately = select(EventRow.detail).filter_by(subject=session, action=STOPPED).where(col(EventRow.at) > since)
        with self._database.reading() as connection:
            marks = [detail["mark"] for detail in connection.scalars(lately).all()]
        return mark in marks or self._stopped.get((session, mark), 0) > since

    def _record(self, bank_id: int, prompt: Prompt, action: str, **detail: object) -> None:
        detail |= {"agent": prompt.agent, "at": prompt.asked_at}
        self._recorder.record(bank_id, action, prompt.session, prompt.started_at, **detail)

"""Has the LLM read a bank's approved turns, a passage at a time. Each is recorded with its facts, so a run resumes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from filelock import FileLock, Timeout
from sqlalchemy import insert, literal
from sqlmodel import col, select

from engine.llm.consent import TRICKLE_BYTES, Consent, load_consent, save_consent
from engine.llm.grounding import Grounds
from engine.llm.judging import judge, unjudged
from engine.llm.model import Llm
from engine.llm.options import load_options
from engine.llm.passages import Passage, next_passage, turns_read, unread
from engine.llm.proposals import extraction_request, read_proposals
from engine.llm.provider import LlmError, UnusableReplyError, find_provider
from engine.llm.upgrade import store_upgrades
from engine.progress import Progress
from engine.retain.draft import Draft
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.llm_tables import ReadingRow
from engine.store.tables import TurnRow

_FAILURES_IN_A_ROW = 3
_HOUR = 3600
_ASK_AGAIN = 'run "hindsight-tui llm extract", or press x under Reflect, LLM'


class BusyError(LlmError):
    pass


@dataclass
class Tally:
    requests: int = 0
    turns: int = 0
    facts: int = 0
    dropped: int = 0  # proposed, but not borne out by the turns cited, or in the way of a fact that must stay
    failures: int = 0
    cause: str | None = None  # of the last failure


class Extraction:
    def __init__(self, database: Database, bank_id: int, progress: Progress) -> None:
        self._database = database
        self._bank_id = bank_id
        self._progress = progress
        self._place = 0, 1
        self._failing = 0
        self.tally = Tally()

    def run(self, quiet_since: float = float("inf"), most_requests: float = float("inf")) -> None:
        """Raises an LlmError for what stops the work. A reply that is of no use costs only its own passage."""
        try:
            with FileLock(self._database.home.data / f"llm-{self._bank_id}.lock", timeout=0, mode=0o600):
                while self.tally.requests < most_requests and self._attempt(quiet_since):
                    pass
        except Timeout:
            raise BusyError("another hindsight-tui is already sending this bank to the LLM", pause=0) from None

    @cached_property
    def _llm(self) -> Llm:
        return Llm(self._database, self._bank_id, lambda: self._progress("LLM reading", *self._place))

    def _attempt(self, quiet_since: float) -> bool:
        try:
            worked, self._failing = self._step(quiet_since), 0
            return worked
        except UnusableReplyError as error:
            self._failing += 1
            self.tally.failures += 1
            self.tally.cause = str(error)
            if self._failing == _FAILURES_IN_A_ROW:
                raise LlmError(f"stopped after {self._failing} useless replies in a row: {error}", _HOUR) from None
            return True

    def _step(self, quiet_since: float) -> bool:
        with self._database.reading() as connection:
            if not (consent := load_consent(connection, self._bank_id)):
                return False
            waiting = unread(connection, self._bank_id, consent.since)
            passage = next_passage(connection, self._bank_id, consent.since, quiet_since)
            done = turns_read(connection, self._bank_id)
        self._check(consent, waiting.size)
        self._place = done, done + waiting.turns
        if passage:
            self._read(passage)
        elif pairs := unjudged(self._database, self._bank_id):
            self.tally.requests += 1
            judge(self._database, self._bank_id, self._llm, pairs)
        else:
            return False
        return True

    def _check(self, consent: Consent, waiting: int) -> None:
        provider = str(find_provider(load_options(self._database.home)))
        if provider != consent.provider:
            raise LlmError(f"extraction was approved for {consent.provider}, not {provider}; {_ASK_AGAIN}")
        if waiting > consent.allowance + TRICKLE_BYTES:
            raise LlmError(f"a new backlog awaits your approval; {_ASK_AGAIN}")

    def _read(self, passage: Passage) -> None:
        texts = self._llm.screened(["".join(turn.sentences) for turn in passage.turns])
        key = self._database.digest("passage", str(self._bank_id), *texts)
        with self._database.reading() as connection:
            paid_for = connection.scalar(select(ReadingRow.turn_id).filter_by(passage=key, failure=None).limit(1))
        if paid_for or not "".join(texts[passage.lead_in :]).strip():
            self._record(passage, key, [])
            return
        self.tally.requests += 1
        try:
            reply = self._llm.ask(extraction_request(passage.as_sent(texts), len(texts)))
            proposals, offered = read_proposals(reply, len(passage.turns), self._llm.screened)
        except UnusableReplyError as error:
            self._record(passage, key, [], str(error))
            raise
        stored = self._record(passage, key, list(filter(None, map(Grounds(passage).draft, proposals))))
        self.tally.turns += len(passage.new)
        self.tally.facts += stored
        self.tally.dropped += offered - stored

    def _record(self, passage: Passage, key: str, drafts: Sequence[Draft], failure: str | None = None) -> int:
        with self._database.writing() as connection:
            still_there = col(TurnRow.id).in_([turn.id for turn in passage.new])
            read = select(TurnRow.id, literal(key), literal(failure)).where(still_there)
            connection.execute(insert(ReadingRow).from_select(["turn_id", "passage", "failure"], read))
            if consent := load_consent(connection, self._bank_id):
                left = replace(consent, allowance=max(consent.allowance - passage.size, 0))
                save_consent(connection, self._bank_id, left)
            return store_upgrades(Changes(self._database, connection, self._bank_id), passage.turns, drafts)

"""What front ends show of the LLM, and how the user approves extraction."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlalchemy import delete, func
from sqlmodel import col, select

from engine.errors import HindsightError
from engine.llm.background import problem, record_trouble
from engine.llm.consent import Consent, load_consent, save_consent
from engine.llm.options import LlmOptions, load_options
from engine.llm.passages import LEAD_IN_BYTES, turns_read, unread
from engine.llm.proposals import INSTRUCTIONS
from engine.llm.provider import Provider, find_provider
from engine.llm.request import BYTES_PER_TOKEN, tokens_in
from engine.llm.spending import Spent, price_of, spent
from engine.progress import Progress
from engine.store.llm_tables import ReadingRow, VerdictRow
from engine.store.meta import write_meta
from engine.store.tables import TurnRow

if TYPE_CHECKING:
    from engine.llm.extraction import Tally
    from engine.local_bank import LocalBank

# Allowances, as shares of the text: what the model writes, and the pairs of decisions that it is then shown.
_WRITTEN = 0.25
_JUDGED = 0.15


@dataclass(frozen=True, slots=True)
class Estimate:
    provider: Provider
    since: float
    retry: bool
    turns: int
    size: int
    tokens: int
    dollars: float | None  # none when the model's price is not known


@dataclass(frozen=True, slots=True)
class LlmStatus:
    options: LlmOptions
    provider: Provider | None  # that is used, or would be
    today: Spent
    total: Spent
    approved: bool  # whether this bank's turns go to that provider
    read: int
    waiting: int
    failed: dict[str, int]  # turns, by cause
    problem: str | None


class LlmDesk:
    def __init__(self, bank: "LocalBank") -> None:
        self.bank = bank
        self._database = bank.database

    def status(self) -> LlmStatus:
        database, bank_id = self._database, self.bank.id
        options, provider, cause = load_options(database.home), None, problem(database, bank_id)
        try:
            provider = find_provider(options)
        except HindsightError as error:
            cause = str(error)
        failures = select(ReadingRow.failure, func.count()).join(TurnRow).where(TurnRow.bank_id == bank_id)
        with database.reading() as connection:
            consent = load_consent(connection, bank_id)
            counts = connection.execute(failures.group_by(col(ReadingRow.failure))).all()
            waiting = unread(connection, bank_id, consent.since if consent else 0).turns
            read = turns_read(connection, bank_id)
        approved = bool(consent and consent.provider == str(provider))
        failed = {failure: turns for failure, turns in counts if failure}
        totals = spent(database, today=True), spent(database, today=False)
        return LlmStatus(
            options, provider, *totals, approved, read, waiting, failed, cause and cause.removeprefix("LLM: ")
        )

    def estimate(self, since: float | None = None, retry: bool = False) -> Estimate:
        """Sends nothing. With no `since`, the one last approved holds. `retry` takes in the turns that failed."""
        provider = find_provider(load_options(self._database.home))
        with self._database.reading() as connection:
            if since is None:
                since = consent.since if (consent := load_consent(connection, self.bank.id)) else 0
            backlog = unread(connection, self.bank.id, since, with_failed=retry)
        text = backlog.size / BYTES_PER_TOKEN
        each_request = tokens_in(INSTRUCTIONS) + LEAD_IN_BYTES / 2 / BYTES_PER_TOKEN
        read, written = round(text * (1 + _JUDGED) + backlog.passages * each_request), round(text * _WRITTEN)
        dollars = price_of(provider, read, written)
        return Estimate(provider, since, retry, backlog.turns, backlog.size, read + written, dollars)

    def approve(self, estimate: Estimate) -> None:
        """Lets that backlog go, and what is said from now on."""
        with self._database.writing() as connection:
            save_consent(connection, self.bank.id, Consent(str(estimate.provider), estimate.since, estimate.size))
            if estimate.retry:
                ours = col(ReadingRow.turn_id).in_(select(TurnRow.id).where(TurnRow.bank_id == self.bank.id))
                connection.execute(delete(ReadingRow).where(ours, col(ReadingRow.failure).is_not(None)))
                connection.execute(delete(VerdictRow).filter_by(bank_id=self.bank.id, replaces=None))
                write_meta(connection, f"llm judged:{self.bank.id}", "")
        record_trouble(self._database, self.bank.id, None)

    def extract(self, progress: Progress) -> "Tally":
        """Does now what the lease holder would do in the background."""
        from engine.llm.extraction import Extraction

        extraction = Extraction(self._database, self.bank.id, progress)
        # Twice, since the new facts are compared by their vectors, which settling makes.
        for _ in range(2):
            extraction.run()
            self.bank.service.settle(self.bank.id, progress)
        return extraction.tally

    def withdraw(self) -> None:
        """The facts that it made stay."""
        with self._database.writing() as connection:
            save_consent(connection, self.bank.id, None)
        record_trouble(self._database, self.bank.id, None)

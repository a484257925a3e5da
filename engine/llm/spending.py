"""Prices, the running total and the daily cap."""

import json
import time
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

from sqlalchemy import Executable, func
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.dates import local_day
from engine.llm.options import LlmOptions
from engine.llm.provider import CLAUDE_CODE, LlmError, Provider
from engine.store.database import Database
from engine.store.llm_tables import SpendingRow

_PRICE_LIST = "litellm/model_prices_and_context_window_backup.json"  # read as a file, to spare litellm's import


@dataclass(frozen=True, slots=True)
class Spent:
    requests: int
    tokens: int
    dollars: float


def price_of(provider: Provider, tokens_in: int, tokens_out: int) -> float | None:
    """None when the model's price is not known."""
    rates = _rates(provider)
    return rates and rates[0] * tokens_in + rates[1] * tokens_out


def spent(database: Database, today: bool) -> Spent:
    totals = select(func.total(SpendingRow.requests), func.total(SpendingRow.tokens), func.total(SpendingRow.dollars))
    with database.reading() as connection:
        requests, tokens, dollars = connection.execute(
            totals.where(SpendingRow.day == local_day(time.time())) if today else totals
        ).one()
    return Spent(int(requests), int(tokens), dollars)


def reserve(database: Database, options: LlmOptions, most: Spent) -> str:
    """Counts the most that a request can cost before it goes, so that neither a kill nor another process gets past
    the cap. Returns the day to `correct`."""
    day = local_day(time.time())
    with database.writing() as connection:
        tokens, dollars = connection.execute(_added(day, most)).one()
        if tokens > options.daily_tokens or (most.dollars and dollars > options.daily_dollars):
            cap = (
                f"{options.daily_tokens:,.0f} tokens"
                if tokens > options.daily_tokens
                else f"${options.daily_dollars:g}"
            )
            raise LlmError(f"the daily cap of {cap} is reached; it starts again at midnight")
    return day


def correct(database: Database, day: str, reserved: Spent, used: Spent) -> None:
    excess = Spent(used.requests - reserved.requests, used.tokens - reserved.tokens, used.dollars - reserved.dollars)
    with database.writing() as connection:
        connection.execute(_added(day, excess)).one()


def _added(day: str, more: Spent) -> Executable:
    amounts = {"requests": more.requests, "tokens": more.tokens, "dollars": more.dollars}
    raised = {name: func.max(getattr(SpendingRow, name) + amount, 0) for name, amount in amounts.items()}
    row = insert(SpendingRow).values(day=day, **amounts).on_conflict_do_update(set_=raised)
    return row.returning(col(SpendingRow.tokens), col(SpendingRow.dollars))


@lru_cache(maxsize=8)
def _rates(provider: Provider) -> tuple[float, float] | None:
    prices = json.loads(Path(str(distribution("litellm").locate_file(_PRICE_LIST))).read_bytes())
    names = [provider.name, provider.model]
    if provider.vendor == CLAUDE_CODE:  # an alias such as "haiku" is taken for the dearest model of that family
        names += [name for name in prices if name.startswith(f"claude-{provider.model}-")]
    listed = [prices[name] for name in names if prices.get(name, {}).get("output_cost_per_token") is not None]
    rates = [(each.get("input_cost_per_token") or 0.0, each["output_cost_per_token"]) for each in listed]
    return max(rates, default=(0.0, 0.0) if provider.is_local else None)

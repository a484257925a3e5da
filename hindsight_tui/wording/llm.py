"""How the LLM's state, reach and cost are put into words, in the app and on the command line alike."""

from typing import TYPE_CHECKING

from engine.dates import local_day
from hindsight_tui.display import counted

if TYPE_CHECKING:
    from engine.llm.desk import Estimate, LlmStatus
    from engine.llm.options import LlmOptions
    from engine.llm.provider import Provider
    from engine.llm.spending import Spent


def reach(provider: "Provider") -> str:
    return (
        f"Your reflect questions, your agents' too, and the facts that they recall go to {provider}, after Memory "
        "Defense has screened them. Conversations go only once you approve a bank's extraction."
    )


def offer(estimate: "Estimate", options: "LlmOptions") -> str:
    cost = "at a price that is not known" if estimate.dollars is None else f"about {_dollars(estimate.dollars)}"
    since = f" since {local_day(estimate.since)}" if estimate.since else ""
    return (
        f"{counted(estimate.turns, 'screened turn')}{since} would go to {estimate.provider}: about "
        f"{estimate.tokens:,} tokens, {cost}.\nWhat is said in this bank from now on follows by itself. "
        f"The daily cap is {_cap(options)}."
    )


def status_rows(status: "LlmStatus") -> list[tuple[str, str]]:
    on = status.options.enabled
    extraction = "not approved for this bank" if not status.approved else "on" if on else "paused"
    rows = [
        ("LLM", "on" if on else "off: nothing is sent"),
        ("Text goes to" if on else "Would use", str(status.provider or "no model")),
        ("Extraction", f"{extraction}; {counted(status.read, 'turn')} read, {status.waiting:,} unread"),
        *(("Failed", f"{counted(turns, 'turn')}: {cause}") for cause, turns in status.failed.items()),
        ("Today", _spent(status.today)),
        ("Daily cap", _cap(status.options)),
        ("In all", _spent(status.total)),
    ]
    return [*rows, ("Problem", status.problem)] if status.problem else rows


def _spent(spent: "Spent") -> str:
    return f"{_dollars(spent.dollars)}, {counted(spent.tokens, 'token')}, {counted(spent.requests, 'request')}"


def _cap(options: "LlmOptions") -> str:
    return f"{_dollars(options.daily_dollars)} or {options.daily_tokens:,.0f} tokens"


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or amount < 0.00005 else f"${amount:.4f}"

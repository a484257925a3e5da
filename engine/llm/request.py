"""What a way of reaching a model takes and yields."""

from dataclasses import dataclass
from typing import Any

from engine.llm.provider import LlmError, Provider, UnusableReplyError

BYTES_PER_TOKEN = 3.5  # between English at about four and Japanese at about three
MAX_REPLY_TOKENS = 4000  # a reasoning model spends part of it on thinking
_HOUR = 3600


@dataclass(frozen=True, slots=True, repr=False)
class Request:
    instructions: str
    text: str
    schema: dict[str, Any] | None = None  # of the JSON that the instructions ask for


@dataclass(frozen=True, slots=True)
class Ending:
    """Comes after the reply's text. A count of 0 means that none was reported."""

    cut_off: bool
    tokens_in: int = 0
    tokens_out: int = 0
    dollars: float | None = None


def tokens_in(text: str) -> int:
    return round(len(text.encode()) / BYTES_PER_TOKEN)


def timed_out(provider: Provider) -> LlmError:
    return LlmError(f"{provider.host} timed out; a slow model needs a higher timeout_seconds", maybe_charged=True)


def refusal(provider: Provider, status: int, retry_after: float = 60) -> LlmError:
    """A server's own message is never shown: it may quote the key or the text."""
    if status in (401, 403):
        advice = f"check {provider.key_variable}" if provider.key_variable else "it needs a key or a login"
        return LlmError(f"{provider.host} refused the key (HTTP {status}); {advice}", _HOUR)
    if status == 404:
        return LlmError(f"{provider.host} has no model {provider.model}, or the base URL is wrong (HTTP 404)", _HOUR)
    if status in (402, 429):
        return LlmError(f"{provider.host} is limiting the rate, or credit has run out (HTTP {status})", retry_after)
    if status in (400, 413, 422):
        return UnusableReplyError(
            f"{provider.host} rejected the request (HTTP {status}); it may be too long for the model"
        )
    return LlmError(f"{provider.host} failed (HTTP {status})")

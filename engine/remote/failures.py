"""What went wrong with a server, in the user's words. No message quotes the text that was sent, or a token."""

import json
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from engine.errors import HindsightError, NotFoundError
from engine.remote.servers import TOKEN_VARIABLE, Server


class ServerError(HindsightError):
    pass


class RefusedError(ServerError):
    """The server understood, and will not do this one thing. Other requests may still succeed."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def refusal(server: Server, reply: Reply) -> HindsightError:
    status, detail = reply.status, _detail(server, reply.body)
    if status == 401:
        source = f"${server.token_variable or TOKEN_VARIABLE}"
        if "Authorization" in server.headers:
            return ServerError(f"{server.name} refused the token; check {source}, or apiToken in the plugin's file")
        return ServerError(
            f"{server.name} needs a token; set {source}. If that holds the token of another server, which "
            'Hindsight\'s plugin uses, name a variable for this one with "remote add --token-variable"'
        )
    if status in (404, 405, 410):
        if detail.lower() in ("", "not found", "method not allowed"):
            return NotFoundError(f"{server.name} does not offer this; check its address, tenant and version")
        return NotFoundError(f"{server.name}: {detail}")
    if status in (429, 503):
        pause = retry_after(reply)
        return ServerError(f"{server.name} is busy; try again{f' in {pause:.0f} seconds' if pause else ''}")
    if 300 <= status < 400:
        return ServerError(f"{server.name} redirects elsewhere; give the address that it has moved to")
    if status < 500:
        return RefusedError(f"{server.name} refused: {detail or f'HTTP {status}'}")
    return ServerError(f"{server.name} {'ran out of time' if status == 504 else 'failed'} (HTTP {status})")


def _detail(server: Server, body: bytes) -> str:
    """Only the messages: a validation error also carries the text that was sent."""
    try:
        detail = json.loads(body)["detail"]
        listed = detail.get("violations", [detail]) if isinstance(detail, dict) else detail
        text = listed if isinstance(listed, str) else "; ".join(e.get("msg") or e["message"] for e in listed)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""
    for value in filter(None, server.headers.values()):
        text = text.replace(value.removeprefix("Bearer "), "…")
    return text[:300]


def not_hindsight(server: Server) -> ServerError:
    return ServerError(f"{server.url} does not answer as a Hindsight server does; check the address")


def retry_after(reply: Reply) -> float | None:
    value = reply.headers.get("Retry-After", "").strip()
    try:
        return float(value) if value.isdecimal() else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None


def cause_of(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message}); $SSL_CERT_FILE can name your own authority"
    return getattr(cause, "strerror", None) or type(error).__name__

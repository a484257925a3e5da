"""Speaks to one Hindsight server: deadlines, retries, paging, and failures in the user's words."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from engine import VERSION
from engine.errors import CancelledError, HindsightError, NotFoundError
from engine.remote.servers import TOKEN_VARIABLE, Server
from engine.text import encodable

READ_SECONDS = 30.0
WORK_SECONDS = 600.0  # for whatever may make the server call its model
MAX_REPLY_BYTES = 2**30
_ATTEMPTS = 4
_LONGEST_PAUSE = 30.0
_TICK_SECONDS = 0.1
_DROPPED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)
_underway: set["Future[_Reply]"] = set()

Json = Any


class ServerError(HindsightError):
    pass


class RefusedError(ServerError):
    """The server understood, and will not do this one thing. Other requests may still succeed."""


class _Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes


def segment(name: str) -> str:
    """One part of a path. Dots alone would be resolved, and the request would reach the bank instead."""
    return quote(encodable(name), safe="") if name.strip(".") else "%2E" * len(name) or "%20"


def abandon_requests() -> None:
    """Frees every thread that waits for a server, so that quitting does not."""
    for future in list(_underway):
        future.cancel()


class Client:
    """Paths are below /v1/{tenant}/. Redirects are not followed, since they would take the text elsewhere."""

    def __init__(self, server: Server, patience: float = WORK_SECONDS) -> None:
        self.server = server
        self.patience = patience  # no request waits longer
        self.while_waiting: Callable[[], object] = lambda: None  # may raise to stop waiting

    def get(self, path: str, seconds: float = READ_SECONDS, **query: Any) -> Json:
        return self.call("GET", path, seconds, params={key: value for key, value in query.items() if value is not None})

    def call(self, method: str, path: str, seconds: float = WORK_SECONDS, **request: Any) -> Json:
        body = self.fetch(method, path, seconds, **request)
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(body), dict):
                return value
        raise self._not_hindsight()

    def page(self, path: str, offset: int, limit: int, key: str = "items", **query: Any) -> tuple[list[Json], int]:
        """The items and the total."""
        reply = self.get(path, offset=offset, limit=limit, **query)
        if not isinstance(items := reply.get(key), list):
            raise self._not_hindsight()
        # Older servers list their banks whole, and give no total.
        return items, int(reply.get("total", len(items)))

    def items(self, path: str, size: int = 500, key: str = "items", **query: Any) -> Iterator[Json]:
        offset = 0
        while True:
            items, total = self.page(path, offset, size, key, **query)
            yield from items
            offset += len(items)
            if not items or (offset >= total and len(items) != size):  # a total can be an estimate
                return

    def fetch(self, method: str, path: str, seconds: float = WORK_SECONDS, **request: Any) -> bytes:
        seconds = min(seconds, self.patience)
        deadline = time.monotonic() + seconds
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                reply = self._wait(self._start(method, path, request, deadline), deadline)
            except _DROPPED:
                if method == "GET" and attempt == 1:
                    continue
                unsure = "" if method == "GET" else "; it may have acted on the request"
                raise ServerError(f"{self.server.name} dropped the connection{unsure}") from None
            except (httpx.TimeoutException, TimeoutError):
                raise ServerError(f"{self.server.name} did not answer within {seconds:g} seconds") from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:  # its own message may quote a header
                raise ServerError(f"cannot reach {self.server.url}: {_cause(error)}") from None
            pause = _retry_after(reply) if reply.status in (429, 503) else None
            if pause is None or attempt == _ATTEMPTS or pause > min(deadline - time.monotonic(), _LONGEST_PAUSE):
                break
            self.pause(pause)
        if not 200 <= reply.status < 300:
            raise self._failure(reply)
        return reply.body

    def pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            self._wait(Future(), time.monotonic() + seconds)

    @cached_property
    def _http(self) -> httpx.Client:
        server = self.server
        if not all(f"{name}{value}".isascii() and value.isprintable() for name, value in server.headers.items()):
            raise ServerError(f"the token or a header for {server.name} has characters that HTTP cannot carry")
        return httpx.Client(
            base_url=f"{server.url}/v1/{segment(server.tenant)}/",
            headers={"User-Agent": f"hindsight-tui/{VERSION}", **server.headers},
            trust_env=not server.on_this_machine,  # a proxy cannot reach our loopback, and must not see it
        )

    def _start(self, method: str, path: str, request: dict[str, Any], deadline: float) -> "Future[_Reply]":
        """On a thread that can be left behind: httpx's timeouts bound neither a name lookup nor a trickling reply."""
        future: Future[_Reply] = Future()
        http = self._http

        def exchange() -> _Reply:
            with http.stream(method, path, timeout=max(deadline - time.monotonic(), 0.01), **request) as response:
                body = bytearray()
                for piece in response.iter_bytes():
                    body += piece
                    if future.cancelled() or len(body) > MAX_REPLY_BYTES:
                        raise ServerError(f"{self.server.name} sent more than {MAX_REPLY_BYTES // 2**30} GB at once")
                return _Reply(response.status_code, response.headers, bytes(body))

        def run() -> None:
            try:
                reply = exchange()
            except Exception as error:
                if future.set_running_or_notify_cancel():
                    future.set_exception(error)
            else:
                if future.set_running_or_notify_cancel():
                    future.set_result(reply)

        threading.Thread(target=run, daemon=True).start()
        return future

    def _wait(self, future: "Future[_Reply]", deadline: float) -> _Reply:
        _underway.add(future)
        try:
            while not future.done():
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                if not wait([future], min(left, _TICK_SECONDS)).done:
                    self.while_waiting()
            if future.cancelled():
                raise CancelledError
            return future.result()
        finally:
            future.cancel()
            _underway.discard(future)

    def _failure(self, reply: _Reply) -> HindsightError:
        server, status, detail = self.server, reply.status, self._detail(reply.body)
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
            pause = _retry_after(reply)
            return ServerError(f"{server.name} is busy; try again{f' in {pause:.0f} seconds' if pause else ''}")
        if 300 <= status < 400:
            return ServerError(f"{server.name} redirects elsewhere; give the address that it has moved to")
        if status < 500:
            return RefusedError(f"{server.name} refused: {detail or f'HTTP {status}'}")
        return ServerError(f"{server.name} {'ran out of time' if status == 504 else 'failed'} (HTTP {status})")

    def _detail(self, body: bytes) -> str:
        """Only the messages: a validation error also carries the text that was sent."""
        try:
            detail = json.loads(body)["detail"]
            listed = detail.get("violations", [detail]) if isinstance(detail, dict) else detail
            text = listed if isinstance(listed, str) else "; ".join(e.get("msg") or e["message"] for e in listed)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return ""
        for value in filter(None, self.server.headers.values()):
            text = text.replace(value.removeprefix("Bearer "), "…")
        return text[:300]

    def _not_hindsight(self) -> ServerError:
        return ServerError(f"{self.server.url} does not answer as a Hindsight server does; check the address")


def _retry_after(reply: _Reply) -> float | None:
    value = reply.headers.get("Retry-After", "").strip()
    try:
        return float(value) if value.isdecimal() else max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None


def _cause(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({cause.verify_message}); $SSL_CERT_FILE can name your own authority"
    return getattr(cause, "strerror", None) or type(error).__name__

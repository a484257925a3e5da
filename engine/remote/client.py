"""Speaks to one Hindsight server: deadlines, retries and paging."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx

from engine import VERSION
from engine.errors import CancelledError
from engine.remote.failures import Reply, ServerError, cause_of, not_hindsight, refusal, retry_after
from engine.remote.servers import Server
from engine.text import encodable

READ_SECONDS = 30.0
WORK_SECONDS = 600.0  # for whatever may make the server call its model
MAX_REPLY_BYTES = 2**30
_ATTEMPTS = 4
_LONGEST_PAUSE = 30.0
_TICK_SECONDS = 0.1
_DROPPED = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)
_underway: set[Future[Reply]] = set()

Json = Any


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
        raise not_hindsight(self.server)

    def page(self, path: str, offset: int, limit: int, key: str = "items", **query: Any) -> tuple[list[Json], int]:
        """The items and the total."""
        reply = self.get(path, offset=offset, limit=limit, **query)
        if not isinstance(items := reply.get(key), list):
            raise not_hindsight(self.server)
        # Older servers list their banks whole, and give no total.
        return items, int(reply.get("total", len(items)))

    def items(self, path: str, size: int = 500, key: str = "items", **query: Any) -> Iterator[Json]:
        offset, last = 0, None
        while True:
            items, total = self.page(path, offset, size, key, **query)
            if items == last:  # a server that ignores the offset would never come to an end
                return
            last = items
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
                raise ServerError(f"cannot reach {self.server.url}: {cause_of(error)}") from None
            pause = retry_after(reply) if reply.status in (429, 503) else None
            if pause is None or attempt == _ATTEMPTS or pause > min(deadline - time.monotonic(), _LONGEST_PAUSE):
                break
            self.pause(pause)
        if not 200 <= reply.status < 300:
            raise refusal(self.server, reply)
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

    def _start(self, method: str, path: str, request: dict[str, Any], deadline: float) -> Future[Reply]:
        """On a thread that can be left behind: httpx's timeouts bound neither a name lookup nor a trickling reply."""
        future: Future[Reply] = Future()
        http = self._http

        def exchange() -> Reply:
            with http.stream(method, path, timeout=max(deadline - time.monotonic(), 0.01), **request) as response:
                body = bytearray()
                for piece in response.iter_bytes():
                    body += piece
                    if future.cancelled() or len(body) > MAX_REPLY_BYTES:
                        raise ServerError(f"{self.server.name} sent more than {MAX_REPLY_BYTES // 2**30} GB at once")
                return Reply(response.status_code, response.headers, bytes(body))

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

    def _wait(self, future: Future[Reply], deadline: float) -> Reply:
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

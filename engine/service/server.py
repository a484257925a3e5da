"""The holder's side of the socket."""

import json
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from engine import VERSION
from engine.errors import CancelledError, describe
from engine.home import Home
from engine.progress import Progress
from engine.service.wire import encode, socket_path

Handler = Callable[[str, dict[str, Any], Progress], Any]
_MAX_REQUEST_BYTES = 16 * 1024 * 1024
_HEARTBEAT_SECONDS = 1.0
_CLIENT_SECONDS = 5.0
_MOST_CLIENTS = 128


class Server:
    def __init__(self, home: Home, handle: Handler) -> None:
        self._handle = handle
        self._path = socket_path(home)
        self._waiting: set[socket.socket] = set()
        self._sending = threading.Lock()
        self._closed = threading.Event()
        self._path.unlink(missing_ok=True)  # we hold the lease, so whoever made it is dead
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(self._path))
        self._path.chmod(0o600)
        self._listener.listen(_MOST_CLIENTS)
        for work in (self._accept, self._beat):
            threading.Thread(target=work, daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError), socket.socket(socket.AF_UNIX) as nudge:
            nudge.connect(str(self._path))  # closing a listener does not wake `accept`
        self._path.unlink(missing_ok=True)

    def _accept(self) -> None:
        # Threads are reused: the model and the allocator keep buffers for each, which a new one must fault in.
        with ThreadPoolExecutor(_MOST_CLIENTS, "serve") as threads, self._listener:
            while not self._closed.is_set():
                with suppress(ConnectionError):
                    connection, _ = self._listener.accept()
                    threads.submit(self._serve, connection)

    def _beat(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            for connection in list(self._waiting):
                with suppress(OSError):
                    self._send(connection, {})

    def _serve(self, connection: socket.socket) -> None:
        # Hanging up is the answer to a cancelled request: its client then takes the lease and asks again.
        with connection, connection.makefile("rb") as lines, suppress(OSError, ValueError, CancelledError):
            connection.settimeout(_CLIENT_SECONDS)
            request = json.loads(lines.readline(_MAX_REQUEST_BYTES))
            self._waiting.add(connection)
            try:
                self._send(connection, self._answer(connection, request))
            finally:
                self._waiting.discard(connection)

    def _answer(self, connection: socket.socket, request: dict[str, Any]) -> dict[str, Any]:
        def progress(stage: str, done: int, total: int) -> None:
            try:
                self._send(connection, {"progress": [stage, done, total]})
            except OSError:
                raise CancelledError from None

        if request["version"] != VERSION:
            return {"version": VERSION}
        try:
            return {"result": self._handle(request["operation"], request["arguments"], progress)}
        except Exception as error:
            return {"error": describe(error)}

    def _send(self, connection: socket.socket, message: dict[str, Any]) -> None:
        with self._sending:
            connection.sendall(encode(message))

"""The client's side of the socket. The hook imports this on every prompt, so it uses the standard library alone.

A request is one line of JSON. The reply is any number of `progress` or empty lines, which show that the holder
lives, then one line with `result` or `error`.
"""

import json
import os
import socket
from pathlib import Path
from typing import Any

from engine import VERSION
from engine.errors import HindsightError, HolderSilentError
from engine.home import Home
from engine.progress import Progress, quietly

SILENT_SECONDS = 5.0
_LONGEST_PATH = 100  # macOS allows 104 bytes


class NoHolderError(Exception):
    """Nobody is listening, or the holder left before it answered."""


def lease_path(home: Home) -> Path:
    return home.data / "lease"


def socket_path(home: Home) -> Path:
    path = home.data / "socket"
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        return path
    from hashlib import sha256

    # Not $TMPDIR: agents start us with differing environments, and all must find one socket.
    folder = Path(f"/tmp/hindsight-tui-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise HindsightError(f"{folder} is open to other users, so it cannot hold our socket; remove it")
    return folder / sha256(os.fsencode(path.resolve())).hexdigest()[:24]


def holder_name(home: Home) -> str:
    return f"process {lease_path(home).read_text().strip() or '?'}, which holds the lease on the indexes,"


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def call(
    home: Home, operation: str, arguments: dict[str, Any], progress: Progress = quietly, timeout: float = SILENT_SECONDS
) -> Any:
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(timeout)
            connection.connect(str(socket_path(home)))
            connection.sendall(encode({"version": VERSION, "operation": operation, "arguments": arguments}))
            while (line := replies.readline()).endswith(b"\n"):
                match json.loads(line):
                    case {"result": result}:
                        return result
                    case {"error": error}:
                        raise HindsightError(error)
                    case {"version": version}:
                        raise HolderSilentError(f"{holder_name(home)} is version {version}; restart it")
                    case {"progress": step}:
                        progress(*step)
    except (TimeoutError, BlockingIOError):
        raise HolderSilentError(f"{holder_name(home)} does not answer; resume or stop it") from None
    except (FileNotFoundError, ConnectionError):
        pass
    raise NoHolderError

"""Work that a server does in the background."""

import time

from engine.remote.bank import RemoteBank
from engine.remote.client import WORK_SECONDS, Json
from engine.remote.failures import RefusedError, ServerError

UNFINISHED = ("pending", "processing")
PAGE = 100  # the most that the server lists


def finished(bank: RemoteBank, operation_id: str, what: str, seconds: float = WORK_SECONDS) -> Json:
    """Waits for an operation to succeed. Its own error is not shown, since that may quote the text."""
    deadline, pause = time.monotonic() + seconds, 0.1
    while (operation := bank.client.get(bank.path("operations", operation_id)))["status"] in UNFINISHED:
        if time.monotonic() > deadline:
            raise ServerError(f"{bank.server.name} is still working on {what}, as operation {operation_id}")
        bank.client.pause(pause := min(pause * 1.5, 2))
    if operation["status"] != "completed":
        raise RefusedError(f"{what} failed on {bank.server.name}; its operation {operation_id} says why")
    return operation


def unfinished(bank: RemoteBank) -> list[Json]:
    path = bank.path("operations")
    return [each for status in UNFINISHED for each in bank.client.items(path, PAGE, "operations", status=status)]


def erase(bank: RemoteBank, operation_id: str) -> None:
    """With its payload, and with the archive if it was an export."""
    bank.client.call("DELETE", bank.path("operations", operation_id, "delete"))

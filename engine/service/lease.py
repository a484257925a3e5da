"""The lock that makes one process the keeper of a home's indexes. The system drops it when that process dies."""

import fcntl
import os

from engine.home import Home
from engine.service.wire import lease_path


class Lease:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    @classmethod
    def take(cls, home: Home) -> "Lease | None":
        descriptor = os.open(lease_path(home), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        os.write(descriptor, f"{os.getpid():<10}".encode())
        return cls(descriptor)

    def release(self) -> None:
        os.close(self._descriptor)

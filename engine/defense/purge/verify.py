"""Searches raw bytes for a purge's values, trusting none of the code that erased them."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from engine.defense.purge.target import Target
from engine.defense.values import Trouble
from engine.progress import Progress

_CHUNK = 4 << 20
_OVERLAP = 64 << 10  # the longest value


class ByteSearch:
    def __init__(self, target: Target, progress: Progress) -> None:
        self._target = target
        self._progress = progress
        self.files = 0
        self.bytes = 0

    def holding(self, paths: Iterable[Path], reason: str, ours: bool = False) -> list[Trouble]:
        found = []
        for done, path in enumerate(listed := [path for path in paths if path.is_file()]):
            self._progress("Checking that it is gone", done, len(listed))
            try:
                if self._holds(path, ours):
                    found.append(Trouble(str(path), reason))
                self.files += 1
            except (OSError, subprocess.CalledProcessError):
                if path.exists():
                    found.append(Trouble(str(path), "it could not be searched"))
        return found

    def _holds(self, path: Path, ours: bool) -> bool:
        if not ours:
            with path.open("rb") as stream:
                return self._search(stream)
        # Closing a file drops every lock that this process has on it, SQLite's included. So a child reads ours.
        with subprocess.Popen(["cat", path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
            found = child.stdout is not None and self._search(child.stdout)
        if child.returncode and not found:
            raise subprocess.CalledProcessError(child.returncode, "cat")
        return found

    def _search(self, stream: IO[bytes]) -> bool:
        tail = b""
        while chunk := stream.read(_CHUNK):
            self.bytes += len(chunk)
            if self._target.in_bytes(tail + chunk):
                return True
            tail = chunk[-_OVERLAP:]
        return False

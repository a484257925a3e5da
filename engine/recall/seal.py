"""Checksums of an index's files, since neither Whoosh nor Chroma notices all damage to its own."""

import json
import shutil
import zlib
from pathlib import Path

from engine.atomic import replacing


class Seal:
    def __init__(self, folder: Path, pattern: str) -> None:
        self._folder = folder
        self._pattern = pattern
        self._record = folder / "seal.json"
        self._known: dict[tuple[Path, int, int], int] = {}

    def intact(self) -> bool:
        try:
            return bool(json.loads(self._record.read_bytes()) == self._checksums())
        except (OSError, ValueError):
            return False

    def present(self) -> bool:
        return self._record.exists()

    def renew(self) -> None:
        """Call it after each write. The libraries create their files readable by all, so it also makes them private."""
        for path in self._folder.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        with replacing(self._record) as draft:
            draft.write_text(json.dumps(self._checksums()))

    def start_afresh(self) -> None:
        """Leaves the folder empty, and alone in its parent: those beside it are of other models or databases."""
        if self._folder.parent.exists():
            shutil.rmtree(self._folder.parent)
        make_private_folder(self._folder)

    def _checksums(self) -> dict[str, list[int]]:
        stamps = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in self._folder.glob(self._pattern)]
        self._known = {stamp: self._known.get(stamp) or _checksum(stamp[0]) for stamp in stamps}
        return {str(path.relative_to(self._folder)): [size, check] for (path, size, _), check in self._known.items()}


def looks_whole(parent: Path) -> bool:
    """A glance at the sizes of the files of the index below this folder. Opening it checks their contents."""
    try:
        (record,) = parent.glob("*/seal.json")
        sealed = json.loads(record.read_bytes())
        return all((record.parent / name).stat().st_size == size for name, (size, _) in sealed.items())
    except (OSError, ValueError, TypeError, AttributeError):
        return False


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return checksum

"""Opens a ZIP file that anyone may have made. Nothing in it is ever unpacked to disk."""

import codecs
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic import TypeAdapter, ValidationError

from engine.errors import InvalidInputError

MAX_ENTRY_BYTES = 256 * 2**20  # for an entry that is read
MAX_ENTRY_VALUES = 20_000_000  # parsed, a value of two bytes takes dozens
MAX_TOTAL_BYTES = 2 * 2**30
MAX_ENTRIES = 500_000
_ESCAPES = re.compile(r"^[/\\]|^[A-Za-z]:|(?:^|[/\\])\.\.(?:[/\\]|$)")
_DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError)
_ENCRYPTED = 1

Parsed = TypeVar("Parsed")


def refusal(cause: str) -> InvalidInputError:
    return InvalidInputError(f"{cause}; nothing was imported")


class Entries:
    """By their names below the manifest's folder, so that an archive that was unpacked and zipped again still reads."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        listed = archive.infolist()
        _check(listed)
        manifests = [entry.filename for entry in listed if entry.filename.rpartition("/")[2] == "manifest.json"]
        if not manifests:
            raise refusal("this is not a Hindsight archive: it has no manifest.json")
        root = min(manifests, key=len).removesuffix("manifest.json")
        self._entries = {entry.filename.removeprefix(root): entry for entry in listed}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def under(self, folder: str) -> list[str]:
        pattern = re.compile(rf"{re.escape(folder)}/[^./][^/]*\.json")
        return sorted(filter(pattern.fullmatch, self._entries))

    def parse(self, name: str, shape: TypeAdapter[Parsed]) -> Parsed:
        if (entry := self._entries.get(name)) is None:
            raise refusal(f"the archive is damaged: it has no {name}")
        if entry.file_size > MAX_ENTRY_BYTES:
            raise refusal(f"{name[:80]} inflates past the limit of {MAX_ENTRY_BYTES // 2**20} MB for one entry")
        with self._archive.open(entry) as stream:
            data = stream.read(entry.file_size + 1)  # a bare read() would inflate all of an entry that lies about it
        if sum(map(data.count, b",[{")) > MAX_ENTRY_VALUES:
            raise refusal(f"{name[:80]} holds more than the limit of {MAX_ENTRY_VALUES:,} values for one entry")
        try:
            return shape.validate_json(data.removeprefix(codecs.BOM_UTF8))
        except ValidationError as error:
            first = error.errors()[0]  # the error as a whole quotes the input
            where = ".".join(str(part)[:20] for part in first["loc"][:3])
            raise refusal(f"{name[:80]} is damaged ({f'{where}: ' if where else ''}{first['msg']})") from None


@contextmanager
def open_entries(path: Path) -> Iterator[Entries]:
    try:
        with ZipFile(path) as archive:
            yield Entries(archive)
    except _DAMAGE:
        raise refusal(f"{path} is damaged, or is not a ZIP archive") from None


def _check(listed: list[ZipInfo]) -> None:
    if len(listed) > MAX_ENTRIES:
        raise refusal(f"the archive has more than {MAX_ENTRIES:,} entries")
    if sum(entry.file_size for entry in listed) > MAX_TOTAL_BYTES:
        raise refusal(f"the archive inflates past the limit of {MAX_TOTAL_BYTES // 2**30} GB")
    if len({entry.filename for entry in listed}) < len(listed):
        raise refusal("the archive is damaged: two entries have one name")
    for entry in listed:
        if _ESCAPES.search(entry.filename):
            raise refusal(f"the entry {entry.filename[:80]!r} escapes the archive's folder")
        if entry.header_offset < 0:
            raise BadZipFile
        # Python inflates the other methods without any bound.
        if entry.flag_bits & _ENCRYPTED or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise refusal("the archive is encrypted, or compressed by a method other than deflate")

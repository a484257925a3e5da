"""Archives to and from a server."""

import io
from typing import IO
from urllib.parse import urlsplit

from engine.archive.cleaning import Cleaning
from engine.archive.contents import Contents
from engine.archive.writer import write_archive
from engine.defense.knowledge import Knowledge
from engine.progress import Progress
from engine.remote import operations
from engine.remote.bank import RemoteBank
from engine.remote.failures import ServerError
from engine.remote.outgoing import NO_BANK

_TRANSFER_SECONDS = 6 * 3600  # importing embeds every fact
_DOWNLOADS = "/files/download/"


def download_archive(bank: RemoteBank, file: IO[bytes], progress: Progress) -> int:
    """The server's own export, unscreened. Returns how many facts the bank has."""
    progress("Waiting for the server", 0, 1)
    _, facts = bank.client.page(bank.path("memories", "list"), 0, 1)
    started = bank.client.call("POST", bank.path("transfer", "export"))["operation_id"]
    address = operations.finished(bank, started, "the export", _TRANSFER_SECONDS)["result_metadata"]["download_url"]
    if _DOWNLOADS in address and not urlsplit(address).netloc:
        file.write(bank.client.fetch("GET", _DOWNLOADS[1:] + address.partition(_DOWNLOADS)[2]))
    else:
        raise ServerError(f"the export is kept on another host; operation {started} on {bank.server.name} says where")
    operations.erase(bank, started)  # or the server would keep a copy of the whole bank
    return facts


def upload_contents(bank: RemoteBank, contents: Contents, progress: Progress) -> tuple[int, int]:
    """Returns how many facts the server added, and how many values screening took out."""
    cleaned = Cleaning(Knowledge(bank.database), NO_BANK).run(contents, progress)
    archive = io.BytesIO()
    write_archive(contents, archive, bank.database.digest, progress, for_server=True)
    progress("Waiting for the server", 0, 1)
    bank.client.call("PUT", bank.path(), json={})
    path, files = bank.path("transfer", "import"), {"file": ("bank.zip", archive.getvalue(), "application/zip")}
    started = bank.client.call("POST", path, params={"mode": "merge"}, files=files)["operation_id"]
    result = operations.finished(bank, started, "the import", _TRANSFER_SECONDS)["result_metadata"]
    return result.get("facts_imported", 0), len(cleaned.secrets)

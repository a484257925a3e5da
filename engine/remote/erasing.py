"""Takes values off a server, as far as its API allows. Every step can be interrupted, and repeated."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from engine.errors import NotFoundError
from engine.progress import Progress
from engine.remote import operations
from engine.remote.audit import Quarry
from engine.remote.bank import RemoteBank
from engine.remote.client import Json
from engine.remote.failures import RefusedError
from engine.remote.records import DOCUMENT, FACT, INVALIDATED, OBSERVATION, OPERATION, TRACE, Record

_SETTLE_SECONDS = 30
_REPLAYED = ("context", "metadata", "entities", "resolve_entities", "strategy", "observation_scopes")


class Erasing:
    def __init__(self, bank: RemoteBank, quarry: Quarry) -> None:
        self._bank, self._client, self._quarry = bank, bank.client, quarry
        self._holders: dict[str, list[Record]] = defaultdict(list)
        for record in quarry.holders():
            self._holders[record.kind].append(record)
        self._exports = [
            record
            for record in quarry.audit.records
            if record.kind == OPERATION and (record.body.get("result_metadata") or {}).get("download_url")
        ]
        self.refusals: dict[tuple[str, str], str] = {}  # by kind and id

    def consequences(self) -> list[str]:
        documents = {record.id for record in self._holders[DOCUMENT]}
        theirs = [record for record in self._quarry.audit.records if record.body.get("document_id") in documents]
        facts = [record for record in theirs if record.kind == FACT]
        invalidated = sum(record.kind == INVALIDATED for record in theirs)
        edited = sum(bool(record.body.get("edited_at")) for record in facts)
        rewritten = len(self._holders[INVALIDATED]) + sum(
            record.body.get("document_id") not in documents for record in self._holders[FACT]
        )
        counts = {
            "Documents replaced by their screened text": len(documents),
            "Their facts, which the server may extract again, in other words and with its model": len(facts),
            "Of those, facts whose edits are then lost": edited,
            "Their invalidated facts, which may come back in other words": invalidated,
            "Other facts rewritten in place": rewritten,
            "Observations dropped, for the server to make again": len(self._holders[OBSERVATION]),
            "Operation records deleted": len(self._holders[OPERATION]),
            "Exports kept on the server that are deleted, since they may hold it": len(self._exports),
            "Request traces that hold it, which the API cannot erase": len(self._holders[TRACE]),
        }
        return [f"{what}: {count:,}." for what, count in counts.items() if count]

    def run(self, progress: Progress) -> None:
        """Operations go last: if this is interrupted, one of them may be all that still gives a value away."""
        holders = self._holders
        steps: list[tuple[Callable[[Record], None], list[Record]]] = [
            (self._replace_document, holders[DOCUMENT]),
            (self._rewrite_fact, [*holders[FACT], *holders[INVALIDATED]]),
            (self._drop_observation, holders[OBSERVATION]),
            (self._erase_operation, [*holders[OPERATION], *self._exports]),
        ]
        work = [(step, record) for step, records in steps for record in records]
        for done, (step, record) in enumerate(work):
            progress("Erasing", done, len(work))
            try:
                with suppress(NotFoundError):  # it went with its document
                    step(record)
            except RefusedError as error:
                self.refusals[record.kind, record.id] = str(error)
        self._bank.changed()
        # The server drops the entities that lost their facts in the background.
        self._wait_for(lambda operation: operation["task_type"] == "graph_maintenance")

    def _replace_document(self, listed: Record) -> None:
        """Never deleted first. The server queues the new text durably, and finishes whatever becomes of us."""
        if not self._wait_for(lambda operation: operation.get("document_id") == listed.id):
            raise RefusedError("it is still being written to; purge again when that ends")
        document = self._client.get(self._bank.path("documents", listed.id))  # it may have grown since the scan
        clean = Record(DOCUMENT, document).rewritten(self._quarry.cleaned)
        if clean["id"] != listed.id:
            raise RefusedError("the value is in its id, so only deleting the document erases it")
        if not clean["original_text"]:
            raise RefusedError("the server keeps no text to replace it with, so only deleting the document erases it")
        settings = clean["retain_params"] or {}
        item = {name: settings[name] for name in _REPLAYED if settings.get(name) is not None}
        item |= {"content": clean["original_text"], "document_id": listed.id, "tags": clean["tags"]}
        item |= {"timestamp": settings.get("event_date", document["created_at"]) or "unset", "update_mode": "replace"}
        body = {"items": [item], "async": True}
        started = self._client.call("POST", self._bank.path("memories"), json=body)["operation_id"]
        children = operations.finished(self._bank, started, "replacing it").get("child_operations") or ()
        # Its payload is one more copy of any secret that is not being purged.
        for operation_id in (*(child["operation_id"] for child in children), started):
            operations.erase(self._bank, operation_id)
        self._invalidate_again(listed.id)

    def _invalidate_again(self, document: str) -> None:
        retired = {
            record.rewritten(self._quarry.cleaned)["text"]
            for record in self._holders[INVALIDATED]
            if record.body.get("document_id") == document
        }
        path = self._bank.path("memories", "list")
        for memory in list(self._client.items(path, document_id=document)) if retired else ():
            if memory["text"] in retired:
                self._bank.patch(memory["id"], state="invalidated")

    def _rewrite_fact(self, listed: Record) -> None:
        """An invalidated fact outlives its document's replacement, and can be edited only while it is valid."""
        memory = self._client.get(self._bank.path("memories", listed.id))
        clean = Record(FACT, memory).rewritten(self._quarry.cleaned)
        changed = {name: clean[name] for name in ("text", "context") if clean[name] != memory.get(name)}
        restore = partial(self._bank.patch, listed.id, state="invalidated", reason=clean["invalidation_reason"] or "")
        if listed.kind == FACT and memory.get("state") != "invalidated":
            self._edit(memory, changed)
            return
        self._bank.patch(listed.id, state="valid")
        try:
            self._edit(self._client.get(self._bank.path("memories", listed.id)), changed)
        finally:
            restore()

    def _edit(self, memory: Json, changed: dict[str, Json]) -> None:
        names = memory.get("entities") or []
        if (kept := [name for name in names if self._quarry.masked(name) == name]) != names:
            changed = {**changed, "entities": kept, "resolve_entities": False}
        if changed:
            self._bank.patch(memory["id"], **changed)

    def _drop_observation(self, observation: Record) -> None:
        self._client.get(self._bank.path("memories", observation.id))  # usually it went with its sources
        for source in observation.body.get("source_memory_ids") or ():
            with suppress(NotFoundError):
                self._client.call("DELETE", self._bank.path("memories", source, "observations"))

    def _erase_operation(self, operation: Record) -> None:
        """One that is still queued is not cancelled, which would lose the text that it carries."""
        self._wait_for(lambda other: other["id"] == operation.id)
        operations.erase(self._bank, operation.id)

    def _wait_for(self, awaited: Callable[[Json], bool]) -> bool:
        """Whether all such operations ended in time."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while any(map(awaited, operations.unfinished(self._bank))):
            if time.monotonic() > deadline:
                return False
            self._client.pause(0.3)
        return True

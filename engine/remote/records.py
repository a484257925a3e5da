"""Everything in which a server's bank keeps text, read through its API."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from engine.archive.spelling import moment_of
from engine.defense.values import Trouble
from engine.errors import NotFoundError
from engine.progress import Progress
from engine.remote import operations
from engine.remote.bank import RemoteBank
from engine.remote.client import Json
from engine.remote.failures import RefusedError
from engine.remote.memories import is_observation

FACT, INVALIDATED, OBSERVATION = "fact", "invalidated fact", "observation"
DOCUMENT, OPERATION, ENTITY = "document", "operation", "entity"
MENTAL_MODEL, TRACE, AUDIT_ENTRY = "mental model", "request trace", "audit entry"

_MEMORY = ("text", "context", "metadata", "tags", "entities", "invalidation_reason")
# The fields that people or models wrote. The others hold ids and hashes, which only look like secrets.
_WRITTEN = {
    FACT: _MEMORY,
    INVALIDATED: _MEMORY,
    OBSERVATION: _MEMORY,
    DOCUMENT: ("id", "original_text", "retain_params", "tags"),
    OPERATION: ("task_payload", "error_message"),
    ENTITY: ("canonical_name",),
    MENTAL_MODEL: ("name", "source_query", "content"),
    TRACE: ("input", "output", "error"),
    AUDIT_ENTRY: ("request", "response"),
}
_TIMES = ("mentioned_at", "updated_at", "started_at", "last_seen", "last_refreshed_at", "created_at")
_REQUESTS_AT_ONCE = 8
_TRACES_AT_ONCE = 50  # each holds a whole prompt


class Text(NamedTuple):
    label: str  # the key that it has in metadata, which may be what gives a password away
    words: str


@dataclass(frozen=True, slots=True, repr=False)
class Record:
    kind: str
    body: Json

    @property
    def id(self) -> str:
        return str(self.body.get("id") or self.body["operation_id"])

    @property
    def at(self) -> float:
        return moment_of(*map(self.body.get, _TIMES)) or 0

    def texts(self) -> list[Text]:
        found: list[Text] = []

        def keep(text: Text) -> str:
            found.append(text)
            return text.words

        self.rewritten(keep)
        return found

    def rewritten(self, change: Callable[[Text], str]) -> Json:
        """Its written fields, with each text in them changed."""
        return {name: _mapped(self.body.get(name), change, name) for name in _WRITTEN[self.kind]}


def _mapped(value: Json, change: Callable[[Text], str], key: str, label: str = "") -> Json:
    if isinstance(value, dict):
        return {
            name: _mapped(inner, change, name, f"{name}: " if key == "metadata" else "")
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_mapped(inner, change, key) for inner in value]
    return change(Text(label, value)) if isinstance(value, str) and value else value


class Reading:
    """A part that the server refuses is noted in `unread`, since finding nothing there proves nothing."""

    def __init__(self, bank: RemoteBank, progress: Progress) -> None:
        self._bank, self._client, self._progress = bank, bank.client, progress
        self.unread: list[Trouble] = []

    def records(self) -> Iterator[Record]:
        for state in ("valid", "invalidated"):
            for memory in self._listed("facts", "memories/list", state=state):
                kind = OBSERVATION if is_observation(memory) else FACT if state == "valid" else INVALIDATED
                yield Record(kind, memory)
        parts = {
            "documents": self._each(DOCUMENT, self._listed("documents", "documents"), "documents"),
            "operations": self._each(
                OPERATION,
                self._listed("operations", "operations", operations.PAGE, "operations"),
                "operations",
                include_payload=True,
            ),
            "entities": (Record(ENTITY, each) for each in self._listed("entities", "entities")),
            "mental models": (
                Record(MENTAL_MODEL, each) for each in self._listed("mental models", "mental-models", detail="content")
            ),
            "request traces": (
                Record(TRACE, each) for each in self._listed("request traces", "llm-requests", _TRACES_AT_ONCE)
            ),
            "audit log": (Record(AUDIT_ENTRY, each) for each in self._listed("audit log", "audit-logs", 200)),
        }
        for name, records in parts.items():
            try:
                yield from records
            except (NotFoundError, RefusedError) as error:
                self.unread.append(Trouble(f"{self._bank.name}: {name}", str(error)))

    def _listed(self, name: str, route: str, size: int = 500, key: str = "items", **query: Json) -> Iterator[Json]:
        path = self._bank.path(*route.split("/"))
        _, total = self._client.page(path, 0, 1, key, **query)
        for done, item in enumerate(self._client.items(path, size, key, **query) if total else ()):
            self._progress(f"Reading {name}", done, total)
            yield item

    def _each(self, kind: str, listed: Iterator[Json], route: str, **query: Json) -> Iterator[Record]:
        """For a list that leaves the text out. A bank in long use has thousands, so several are fetched at once."""

        def whole(item: Json) -> Record | None:
            with suppress(NotFoundError):  # deleted meanwhile
                return Record(kind, {**item, **self._client.get(self._bank.path(route, item["id"]), **query)})
            return None

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            while batch := list(islice(listed, _REQUESTS_AT_ONCE)):
                yield from filter(None, pool.map(whole, batch))

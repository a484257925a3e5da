"""A bank on a Hindsight server. What it sends is screened first, and what it receives stays in memory."""

import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from engine.archive.spelling import labels, moment_of
from engine.bank import Change, FactList
from engine.errors import HindsightError, InvalidInputError, NotFoundError
from engine.progress import Progress, quietly
from engine.remote import lookup, memories
from engine.remote.client import Client, Json, segment
from engine.remote.fact_list import RemoteFactList, plainest_word
from engine.remote.outgoing import Outgoing
from engine.retain.entities import find_entities
from engine.store.database import Database
from engine.text import encodable, fold
from engine.values import (
    STRATEGIES,
    Answer,
    ConversationSummary,
    Detail,
    Entity,
    Fact,
    FactFilter,
    Kind,
    Neighbourhood,
    Query,
    Recalled,
    Role,
    Status,
)

if TYPE_CHECKING:
    from engine.remote.defense import ServerDefense

_STATUS_SECONDS = 5
_RECALL_SECONDS = 120
_TOKENS_A_RESULT = 800  # the server has no top-k, and a fact can be a whole chunk
_MOST_LISTED = 1000  # conversations, and facts about one entity
_MOST_ENTITIES = 20_000
_STILL_IN_DOCUMENT = "The server keeps the old words in the fact's document; a purge, or deleting that, erases them."


class RemoteBank:
    """Making one contacts nothing. Unless `exact`, the name is looked up on first use, as a local bank's would be."""

    def __init__(
        self, database: Database, client: Client, name: str, exact: bool = False, create: bool = False
    ) -> None:
        self.database = database
        self.client = client
        self.server = client.server
        self.outgoing = Outgoing(database)
        self.traced = True  # a trace gives each strategy's ranks, and is many times the size of the answer
        self.desk: ServerDefense | None = None  # one for every view, since its findings are in memory only
        self._name, self._exact, self._create = name, exact, create
        self._seen: object = None
        self._changes = 0

    @property
    def id(self) -> str:
        if not self._exact:
            self._name, self._exact = lookup.bank_named(self.client, self._name, self._create), True
        return self._name

    @property
    def name(self) -> str:
        return f"{self._name} on {self.server.name}"

    def path(self, *parts: str) -> str:
        if "/" in self.id:
            raise InvalidInputError("a server cannot address a bank with a / in its name")
        return "/".join(map(segment, ("banks", self.id, *parts)))

    def status(self) -> Status:
        try:
            latest, total = self.client.page(
                self.path("memories", "list"), 0, 1, seconds=_STATUS_SECONDS, time_field="updated_at"
            )
        except HindsightError as error:
            return Status(self.name, synced=False, watching=False, facts=0, problems=[str(error)])
        self._seen = total, *(memory.get("updated_at") for memory in latest)
        return Status(self.name, synced=True, watching=False, facts=total)

    def revision(self) -> int:
        """Others' changes show once `status` has seen them."""
        return hash((self._seen, self._changes))

    def changed(self) -> None:
        self._changes += 1

    def facts(self, wanted: FactFilter, lead: int = 0) -> FactList:
        documents = lookup.documents_starting(self.client, self.path, wanted.session) if wanted.session else []
        document = documents[0] if len(documents) == 1 else None
        # People filter for a secret to see whether the server has it. Then its facts are fetched and filtered here.
        word = plainest_word(wanted.words) if self.outgoing.is_clean(wanted.words) else ""
        return RemoteFactList(self.client, self.path("memories", "list"), wanted, word, document)

    def detail(self, fact_id: str) -> Detail:
        memory = lookup.memory_named(self.client, self.path, fact_id)
        fact = memories.fact_of(memory)
        sources = [(source["id"], source["text"]) for source in memory.get("source_memories") or ()]
        if chunk := memory.get("chunk_id"):
            with suppress(NotFoundError):  # a server can be set to keep no source text
                sources.append((chunk, self.client.get(f"chunks/{segment(chunk)}")["chunk_text"] or ""))
        edited_at = moment_of(memory.get("edited_at"))
        return Detail(fact, [fact], [(edited_at, "edited")] if edited_at else [], memories.shown_turns(fact, sources))

    def conversations(self) -> list[ConversationSummary]:
        return [
            ConversationSummary(
                memories.agent_of(each),
                each["id"],
                moment_of(each["updated_at"]) or 0,
                each["memory_unit_count"],
                each["id"],
            )
            for each in islice(self.client.items(self.path("documents")), _MOST_LISTED)
        ]

    def recall(self, query: Query, progress: Progress = quietly) -> Recalled:
        if not (question := self.outgoing.question(query.text)):
            return Recalled([], [])
        tokens = query.max_tokens or query.limit * _TOKENS_A_RESULT
        body = {"query": question, "max_tokens": tokens, "trace": self.traced}
        reply = self.client.call("POST", self.path("memories", "recall"), _RECALL_SECONDS, json=body)
        hits, notices = [hit for hit in memories.hits_of(reply) if memories.matches(hit.fact, query.filter)], []
        if set(query.strategies) != set(STRATEGIES):
            hits = [hit for hit in hits if hit.ranks.keys() & query.strategies]
            notices.append("a server cannot switch a strategy off, so what only that one found is hidden")
        return Recalled(hits[: query.limit], notices)

    def reflect(self, question: str) -> Answer:
        if not (question := self.outgoing.question(question)):
            raise InvalidInputError("the question is empty")
        reply = self.client.call("POST", self.path("reflect"), json={"query": question, "include": {"facts": {}}})
        cited = (reply.get("based_on") or {}).get("memories") or ()
        return Answer(
            encodable(reply["text"]), [memories.fact_of(each) for each in cited if each.get("id")], by=self.server.name
        )

    def entities(self, words: str = "", limit: int = 200) -> list[Entity]:
        listed = islice(self.client.items(self.path("entities")), _MOST_ENTITIES)
        named = (each for each in listed if fold(words) in fold(each["canonical_name"]))
        return [Entity(each["canonical_name"], each["mention_count"]) for each in islice(named, limit)]

    def neighbourhood(self, name: str) -> Neighbourhood:
        listed = self.client.items(self.path("entities"))
        entity = next((each for each in listed if fold(each["canonical_name"]) == fold(name)), None)
        if entity is None:
            raise NotFoundError(f"{self.server.name} knows no entity of that name")
        items, total = self.client.page(self.path("memories", "list"), 0, _MOST_LISTED, entity_id=entity["id"])
        facts, name = list(map(memories.fact_of, items)), entity["canonical_name"]
        shared = Counter(other for fact in facts for other in fact.entities if other != name)
        return Neighbourhood(Entity(name, total), [Entity(*each) for each in shared.most_common()], facts)

    def retain(self, text: str, reason: str | None = None, kind: Kind | None = None, by: Role = "user") -> None:
        words = self.outgoing.fact(text, reason)
        self._retain(f"manual:{uuid.uuid4()}", words, "manual", labels(kind or "note", by), find_entities(words))

    def add_document(self, title: str, content: str, by: Role = "user") -> None:
        content = self.outgoing.document(content)  # first, since it may be what gives away a value in the title
        self._retain(self.outgoing.fact(title), content, "document", labels("note", by))

    def edit(
        self,
        fact_id: str,
        text: str | None = None,
        reason: str | None = None,
        kind: Kind | None = None,
        by: Role = "user",
    ) -> Change:
        fact = self._curable(fact_id)
        if kind not in (None, fact.kind):
            raise self._lacks("change a fact's kind")
        self._rewrite(fact.id, fact.text if text is None else text, fact.reason if reason is None else reason)
        return Change(partial(self._rewrite, fact.id, fact.text, fact.reason), notice=_STILL_IN_DOCUMENT)

    def delete(self, fact_ids: Sequence[str]) -> Change:
        """No route erases one fact, so they are invalidated."""
        chosen = list({self._curable(fact_id).id: None for fact_id in fact_ids})
        self._set_state(chosen, "invalidated")
        return Change(partial(self._set_state, chosen, "valid"), notice=_STILL_IN_DOCUMENT)

    def link(self, one: str, other: str, linked: bool) -> None:
        raise self._lacks("record that one fact replaces another")

    def mute(self, fact_id: str, muted: bool) -> None:
        raise self._lacks("mute a fact")

    def delete_conversation(self, session: str) -> None:
        found = lookup.documents_starting(self.client, self.path, session) if session else []
        if not found:
            raise NotFoundError(f"{self.server.name} has no document with that id")
        if len(found) > 1:
            raise InvalidInputError("several documents have an id that starts that way; give more of it")
        self.client.call("DELETE", self.path("documents", found[0]))
        self.changed()

    def delete_bank(self) -> None:
        self.client.call("DELETE", self.path())
        self.changed()

    def patch(self, fact_id: str, **fields: Json) -> None:
        self.client.call("PATCH", self.path("memories", fact_id), json=fields)
        self.changed()

    def _curable(self, fact_id: str) -> Fact:
        if memories.is_observation(memory := lookup.memory_named(self.client, self.path, fact_id)):
            raise self._lacks("change an observation; edit or delete the facts that it was made from")
        return memories.fact_of(memory)

    def _rewrite(self, fact_id: str, text: str, reason: str | None) -> None:
        self.patch(fact_id, text=self.outgoing.fact(text, reason))

    def _set_state(self, fact_ids: list[str], state: str) -> None:
        for fact_id in fact_ids:
            self.patch(fact_id, state=state)

    def _retain(
        self, document: str, content: str, agent: str, metadata: dict[str, str], names: Sequence[str] = ()
    ) -> None:
        item: Json = {"content": content, "document_id": document, "tags": [f"harness:{agent}"], "metadata": metadata}
        item["entities"] = [{"text": name} for name in names]
        self.client.call("POST", self.path("memories"), json={"items": [item]})
        self.changed()

    def _lacks(self, action: str) -> InvalidInputError:
        return InvalidInputError(f"a Hindsight server cannot {action}")

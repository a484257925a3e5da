"""A bank on this machine. Each operation is imported when first used, so that browsing starts at once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from sqlmodel import func, select

from engine.bank import Change, FactList
from engine.banks.registry import Registry
from engine.errors import InvalidInputError
from engine.progress import Progress, quietly
from engine.service.service import Service
from engine.store import browse
from engine.store.database import Database
from engine.store.fact_list import StoredFactList
from engine.store.tables import BankRow, EventRow
from engine.text import encodable
from engine.values import (
    MAX_QUERY_CHARACTERS,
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
    from engine.curate.editing import Undo


class LocalBank:
    def __init__(self, database: Database, service: Service, bank_id: int) -> None:
        self.database = database
        self.service = service
        self.id = bank_id
        self.name = Registry(database).names()[bank_id]

    def status(self) -> Status:
        from engine.status import bank_status

        return bank_status(self.database, self.service, self.id)

    def revision(self) -> int:
        with self.database.reading() as connection:
            return int(connection.scalars(select(BankRow.revision).where(BankRow.id == self.id)).one())

    def latest_event(self) -> int:
        with self.database.reading() as connection:
            return connection.scalar(select(func.max(EventRow.id)).where(EventRow.bank_id == self.id)) or 0

    def facts(self, wanted: FactFilter, lead: int = 0) -> FactList:
        return StoredFactList(self.database, self.id, wanted, lead)

    def detail(self, fact_id: str) -> Detail:
        with self.database.reading() as connection:
            return browse.fact_detail(connection, self.id, fact_id)

    def conversations(self) -> list[ConversationSummary]:
        with self.database.reading() as connection:
            return browse.conversations(connection, self.id)

    def recall(self, query: Query, progress: Progress = quietly) -> Recalled:
        if len(query.text) > MAX_QUERY_CHARACTERS:
            raise InvalidInputError(f"a query holds at most {MAX_QUERY_CHARACTERS:,} characters")
        if not query.text.strip():
            return Recalled([], [])
        return self.service.recall(self.id, replace(query, text=encodable(query.text)), progress)

    def entities(self, words: str = "", limit: int = 200) -> list[Entity]:
        from engine.recall.entities_view import top_entities

        return top_entities(self.database, self.id, words, limit)

    def neighbourhood(self, name: str) -> Neighbourhood:
        from engine.recall.entities_view import neighbourhood

        return neighbourhood(self.database, self.id, name)

    def retain(self, text: str, reason: str | None = None, kind: Kind | None = None, by: Role = "user") -> Fact:
        from engine.curate.manual import add_fact

        fact_id = add_fact(self.database, self.id, text, reason, kind, by)
        self.service.wake(self.id)
        return self.detail(fact_id).fact

    def add_document(self, title: str, content: str, by: Role = "user") -> None:
        from engine.curate.manual import add_document

        add_document(self.database, self.id, title, content, by)
        self.service.wake(self.id)

    def edit(
        self,
        fact_id: str,
        text: str | None = None,
        reason: str | None = None,
        kind: Kind | None = None,
        by: Role = "user",
    ) -> Change:
        from engine.curate.editing import edit_fact

        return self._changed(edit_fact(self.database, self.id, fact_id, text, reason, kind, by))

    def delete(self, fact_ids: Sequence[str]) -> Change:
        from engine.curate.editing import delete_facts

        return self._changed(delete_facts(self.database, self.id, fact_ids))

    def link(self, one: str, other: str, linked: bool) -> None:
        from engine.curate.links import link_facts

        link_facts(self.database, self.id, one, other, linked)
        self.service.wake(self.id)

    def mute(self, fact_id: str, muted: bool) -> None:
        from engine.curate.links import mute_fact

        mute_fact(self.database, self.id, fact_id, muted)

    def delete_conversation(self, session: str) -> None:
        from engine.curate.removal import delete_conversation

        delete_conversation(self.database, self.id, session)
        self.service.wake(self.id)

    def delete_bank(self) -> None:
        from engine.curate.removal import delete_bank

        delete_bank(self.database, self.id)
        self.service.compact(self.id)

    def merge_into(self, target: "LocalBank") -> None:
        from engine.curate.merging import merge_banks

        merge_banks(self.database, self.id, target.id)
        self.service.compact(self.id)
        self.service.wake(target.id)

    def _changed(self, undo: "Undo") -> Change:
        self.service.wake(self.id)
        return Change(partial(self._undo, undo), undo.others)

    def _undo(self, undo: "Undo") -> None:
        from engine.curate.editing import undo_change

        undo_change(self.database, self.id, undo)
        self.service.wake(self.id)

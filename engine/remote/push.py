"""Makes a server's copy of a bank agree with ours. A conversation is one document, replaced whole when it changes."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from sqlalchemy import String, delete, func, insert, type_coerce, update
from sqlmodel import col, select

from engine.archive.spelling import dialogue_line, document_id, stamp, with_reason
from engine.errors import NotFoundError, StoreError
from engine.progress import Progress
from engine.remote.bank import RemoteBank
from engine.remote.failures import RefusedError
from engine.store.changes import record_event
from engine.store.database import Database
from engine.store.remote_tables import PushedRow
from engine.store.sent import note_sent
from engine.store.tables import BankRow, ConversationRow, FactRow, TurnRow

if TYPE_CHECKING:
    from engine.defense.knowledge import Knowledge
    from engine.defense.screen import Screen

_LOCK_SECONDS = 5


@dataclass
class Pushed:
    sent: int = 0
    removed: int = 0
    unchanged: int = 0
    refused: list[str] = field(default_factory=list)


def bank_stamp(database: Database, bank_id: int) -> str:
    """Differs after any change that a push would carry."""
    with database.reading() as connection:
        revision = connection.scalar(select(BankRow.revision).where(BankRow.id == bank_id))
        turns = connection.execute(select(func.count(), func.max(TurnRow.id)).where(TurnRow.bank_id == bank_id)).one()
    return f"{revision}:{turns[0]}:{turns[1]}"


class Push:
    def __init__(self, database: Database, bank_id: int, remote: RemoteBank) -> None:
        self._database = database
        self._bank_id = bank_id
        self._remote = remote
        self._destination = f"{remote.server.address} (bank {remote.id})"
        self._key = {"bank": bank_id, "destination": self._destination}

    def run(self, progress: Progress, dry_run: bool = False, verify: bool = False) -> Pushed:
        """With `verify`, documents that the server no longer has are sent again."""
        try:
            # Two pushes at once could leave the older text on the server.
            with FileLock(self._database.home.data / f"push-{self._bank_id}.lock", _LOCK_SECONDS, mode=0o600):
                return self._run(progress, dry_run, verify)
        except Timeout:
            raise StoreError("another process is pushing this bank; try again when it ends") from None

    def _run(self, progress: Progress, dry_run: bool, verify: bool) -> Pushed:
        current, sent = self._current(), self._sent()
        gone = [document for document in sent if document not in current]
        if verify and sent:
            kept = self._on_server()
            sent = {document: digest for document, digest in sent.items() if document in kept}
        due = [document for document, (_, digest) in current.items() if sent.get(document) != digest]
        pushed = Pushed(len(due), len(gone), len(current) - len(due))
        if dry_run or not (gone or due):
            return pushed
        # What was deleted goes first, then what was changed: these may be words that the user wants off the server.
        for done, document in enumerate([*gone, *sorted(due, key=lambda document: document not in sent)]):
            self._remote.client.while_waiting = report = partial(progress, "Pushing", done, len(gone) + len(due))
            report()
            try:
                self._send(document, *current[document]) if document in current else self._remove(document)
            except RefusedError as error:
                pushed.sent -= document in current
                pushed.removed -= document not in current
                pushed.refused.append(f"{document}: {error}")
        with self._database.writing() as connection:
            counts = {"sent": pushed.sent, "removed": pushed.removed}
            record_event(connection, self._bank_id, "pushed", "", server=self._destination, **counts)
        return pushed

    def _current(self) -> dict[str, tuple[Any, str]]:
        """Each conversation and a hash of its words, by document."""
        words = select(TurnRow.conversation_id, type_coerce(TurnRow.sentences, String)).filter_by(bank_id=self._bank_id)
        with self._database.reading() as connection:
            conversations = connection.execute(select(ConversationRow).filter_by(bank_id=self._bank_id)).all()
            turns = connection.execute(words.order_by(col(TurnRow.conversation_id), col(TurnRow.position))).all()
            edits = connection.execute(self._edits().where(FactRow.bank_id == self._bank_id)).all()
        said: dict[int, list[str]] = defaultdict(list)
        for conversation_id, rows in groupby(turns, key=lambda turn: turn[0]):
            said[conversation_id] = [sentences for _, sentences in rows]
        for edit in edits:
            said[edit.conversation_id].append(json.dumps([edit.text, edit.reason]))
        digest = self._database.digest
        return {
            document_id(each.agent, each.session, digest): (each, digest(*said[each.id]))
            for each in conversations
            if any(sentences.strip('[]", ') for sentences in said[each.id])  # one that was erased whole is removed
        }

    def _edits(self) -> Any:
        """An edit only erases from the turns, so the fact's new words have to be sent after them."""
        columns = select(FactRow.text, FactRow.reason, FactRow.author, FactRow.said_at)
        joined = columns.add_columns(col(TurnRow.conversation_id)).join(TurnRow, col(TurnRow.id) == FactRow.turn_id)
        return joined.where(col(FactRow.edited)).order_by(col(FactRow.row))

    def _sent(self) -> dict[str, str]:
        with self._database.reading() as connection:
            sent = select(PushedRow.document, PushedRow.digest).filter_by(**self._key)
            return {row.document: row.digest for row in connection.execute(sent).all()}

    def _on_server(self) -> set[str]:
        try:
            return {each["id"] for each in self._remote.client.items(self._remote.path("documents"))}
        except NotFoundError:
            return set()

    def _send(self, document: str, conversation: Any, digest: str) -> None:
        with self._database.reading() as connection:
            ours = col(TurnRow.conversation_id) == conversation.id
            turns = connection.execute(select(TurnRow).where(ours).order_by(col(TurnRow.position))).all()
            edits = connection.execute(self._edits().where(ours)).all()
        said = [(turn.role, "".join(turn.sentences), turn.said_at) for turn in turns]
        said += [(edit.author, f"Correction: {with_reason(edit.text, edit.reason)}", edit.said_at) for edit in edits]
        # Screened again, since a rule may have been tightened after the text was stored.
        texts = [result.text for result in self._screen.many([text for _, text, _ in said])]
        lines = [dialogue_line(role, text, at) for (role, _, at), text in zip(said, texts, strict=True) if text.strip()]
        if not lines:
            self._remove(document)
            return
        # Recorded before it is sent: a request that seems to fail may have arrived.
        row = {**self._key, "document": document, "conversation_id": conversation.id, "digest": ""}
        let_through = self._let_through(texts)
        with self._database.writing() as connection:
            connection.execute(
                insert(PushedRow).prefix_with("OR REPLACE"), {**row, "last_turn": max(t.id for t in turns)}
            )
            note_sent(connection, [self._destination], let_through)
        item = {
            "content": "\n".join(lines),
            "document_id": document,
            "context": "a conversation between a developer and a coding agent",
            "timestamp": stamp(turns[0].said_at),
            "tags": ["source:chat", f"harness:{conversation.agent}"],
            "update_mode": "replace",
        }
        # Not as a queued operation, whose payload the server would keep after the words are deleted here.
        self._remote.client.call("POST", self._remote.path("memories"), json={"items": [item]})
        with self._database.writing() as connection:
            connection.execute(update(PushedRow).filter_by(**self._key, document=document), {"digest": digest})

    def _remove(self, document: str) -> None:
        with suppress(NotFoundError):
            self._remote.client.call("DELETE", self._remote.path("documents", document))
        with self._database.writing() as connection:
            connection.execute(delete(PushedRow).filter_by(**self._key, document=document))

    def _let_through(self, texts: list[str]) -> set[str]:
        """The values whose rules are off."""
        found = (self._knowledge.find(text.encode(), self._bank_id) for text in texts)
        return {match.secret_id for matches in found for match in matches}

    @cached_property
    def _screen(self) -> "Screen":
        from engine.defense.screen import Screen

        return Screen(self._database, self._bank_id)

    @cached_property
    def _knowledge(self) -> "Knowledge":
        from engine.defense.knowledge import Knowledge

        return Knowledge(self._database)

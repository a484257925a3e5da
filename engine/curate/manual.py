"""Facts and documents that are added directly, outside any conversation."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import insert
from sqlmodel import col, select

from engine.curate.removal import remove_turns
from engine.defense.screen import Screen
from engine.defense.turns import screen_turns
from engine.errors import InvalidInputError
from engine.retain.derive import fact_id
from engine.retain.draft import EXTRACTOR_VERSION, StoredTurn
from engine.retain.entities import find_entities
from engine.retain.extract import extract
from engine.retain.intake import Intake
from engine.retain.sentences import split_sentences
from engine.sources.turn import MAX_TURN_CHARACTERS, Turn
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.tables import ConversationRow, SpanRow, TurnRow
from engine.text import encodable
from engine.values import Kind, Role

MAX_FACT_CHARACTERS = 10_000


def screened_text(screen: Screen, text: str) -> str:
    return screened_texts(screen, [text])[0]


def screened_texts(screen: Screen, texts: Sequence[str]) -> list[str]:
    """Together, since one may say that a bare value in another is secret."""
    if any(len(text) > MAX_FACT_CHARACTERS for text in texts):
        raise InvalidInputError(f"a fact holds at most {MAX_FACT_CHARACTERS:,} characters; add this as a document")
    results = screen.many(list(map(_tidy, texts)))
    screen.save()
    for result in results:
        if result.blocked:
            raise InvalidInputError(f"Memory Defense blocks this text ({', '.join(result.rules)}); nothing was changed")
        if not result.text.strip():
            raise InvalidInputError("the text is empty")
    return [result.text.strip() for result in results]


def screened_fields(screen: Screen, text: str | None, reason: str | None) -> dict[str, Any]:
    """Those of the two that are given. An empty reason becomes None."""
    given = {} if text is None else {"text": text}
    if reason and reason.strip():
        given["reason"] = reason
    fields = dict(zip(given, screened_texts(screen, list(given.values())), strict=True))
    return {**fields} if reason is None else {"reason": None, **fields}


def add_fact(database: Database, bank_id: int, text: str, reason: str | None, kind: Kind | None, author: Role) -> str:
    """Keeps the words as given. With no kind, the extractor says what they are. Returns the fact's id."""
    if author == "agent" and kind in ("decision", "rule"):
        raise InvalidInputError("only what the user said can be a decision or a rule; retain it as a lesson or a note")
    words = screened_fields(Screen(database, bank_id), text, reason)
    text, reason = words["text"], words.get("reason")
    sentences = split_sentences(f"{text}\n{reason}" if reason else text)
    name, now = str(uuid.uuid4()), time.time()
    drafts = extract([StoredTurn(author, "said", tuple(sentences))])
    kind = kind or next((draft.kind for draft in drafts if draft.kind != "note"), "note")
    turn = {"bank_id": bank_id, "uuid": name, "digest": name, "position": 1, "exchange": 1}
    turn |= {"role": author, "via": "said", "said_at": now, "sentences": sentences, "paths": []}
    turn["extraction"] = EXTRACTOR_VERSION
    entities = list(find_entities(f"{text} {reason or ''}"))
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        conversation = insert(ConversationRow).values(bank_id=bank_id, agent="manual", session=name)
        turn["conversation_id"] = connection.execute(conversation).lastrowid
        turn_id = connection.execute(insert(TurnRow), turn).lastrowid
        fields = {"kind": kind, "text": text, "reason": reason, "entities": entities, "author": author}
        row = changes.add_fact(id=fact_id(name, 0), turn_id=turn_id, said_at=now, pinned=True, **fields)
        telling = {"fact_row": row, "saying": turn_id, "turn_id": turn_id}
        connection.execute(insert(SpanRow), [{**telling, "sentence": index} for index in range(len(sentences))])
        changes.record("added", fact_id(name, 0), by=author)
        if "[REDACTED:" in f"{text}{reason}":
            changes.record("redacted", name, rules=[])
    return fact_id(name, 0)


def add_document(database: Database, bank_id: int, title: str, content: str, author: Role) -> str:
    """Replaces the document of that title, if there is one. Returns the title as stored."""
    content = _tidy(content)
    if not content or len(content) > MAX_TURN_CHARACTERS:
        raise InvalidInputError(f"a document must have 1 to {MAX_TURN_CHARACTERS:,} characters")
    screen = Screen(database, bank_id)
    screen(content)  # it may say that a bare value in the title is secret
    # An agent's documents have titles of their own, so that it cannot replace one of the user's.
    title = screened_text(screen, title) + (" (by the agent)" if author == "agent" else "")
    name = str(uuid.UUID(database.digest("document", title, content).ljust(32, "0")))
    screened = screen_turns(database, screen, [Turn(name, author, content, time.time(), "document")])
    if screened[0].blocked:
        raise InvalidInputError(f"Memory Defense blocks this document ({', '.join(screened[0].rules)})")
    with database.writing() as connection:
        changes = Changes(database, connection, bank_id)
        earlier = select(TurnRow).join(ConversationRow, col(ConversationRow.id) == TurnRow.conversation_id)
        earlier = earlier.where(ConversationRow.agent == "document", ConversationRow.session == title)
        earlier = earlier.where(ConversationRow.bank_id == bank_id, TurnRow.uuid != name)
        remove_turns(changes, connection.execute(earlier).all())
        Intake(changes, "document", title).add(screened)
    database.erase_freed_bytes()
    return title


def _tidy(text: str) -> str:
    return encodable(text).replace("\r\n", "\n").lstrip("\ufeff").strip()

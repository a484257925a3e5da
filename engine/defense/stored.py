"""Finds secrets in stored turns and facts, and takes them out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, true, update
from sqlmodel import col, select

from engine.defense.detect.match import SEPARATOR, Finder, Match, as_bytes
from engine.defense.files.records import joined
from engine.defense.knowledge import Knowledge
from engine.defense.redaction import redacted
from engine.progress import Progress, quietly
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.facts import among
from engine.store.leak_tables import FingerprintRow
from engine.store.sent import note_sent_values
from engine.store.tables import BankRow, ConversationRow, EventRow, FactRow, SpanRow, TurnRow

_PAGE = 400
_BETWEEN = SEPARATOR.decode()
_TURN_WORDS = TurnRow.sentences, TurnRow.paths
_FACT_WORDS = FactRow.text, FactRow.reason, FactRow.context, FactRow.entities


@dataclass(frozen=True, slots=True, repr=False)
class Hit:
    row: Any
    matches: list[Match]


@dataclass
class Survey:
    turns: list[Hit] = field(default_factory=list)
    facts: list[Hit] = field(default_factory=list)
    titles: list[Hit] = field(default_factory=list)  # of documents

    def __bool__(self) -> bool:
        return bool(self.turns or self.facts or self.titles)


def turn_text(turn: Any) -> bytes:
    return as_bytes(_BETWEEN.join(["".join(turn.sentences), *turn.paths]))


def fact_text(fact: Any) -> bytes:
    return as_bytes(_BETWEEN.join([fact.text, fact.reason or "", fact.context, *fact.entities]))


def bank_ids(database: Database) -> list[int]:
    with database.reading() as connection:
        return list(connection.scalars(select(BankRow.id)).all())


def survey(
    database: Database, bank_id: int, find: Finder, derived: bool = True, progress: Progress = quietly
) -> Survey:
    """Without `derived`, it leaves out the facts that have no words of their own."""
    found = Survey()
    turns = select(TurnRow.id).where(TurnRow.bank_id == bank_id)
    facts = select(FactRow.row).where(FactRow.bank_id == bank_id, true() if derived else col(FactRow.pinned))
    for hits, listed, columns, text_of in (
        (found.turns, turns, _TURN_WORDS, turn_text),
        (found.facts, facts, _FACT_WORDS, fact_text),
    ):
        key = listed.selected_columns[0]
        with database.reading() as connection:
            keys = sorted(connection.scalars(listed).all())
        for start in range(0, len(keys), _PAGE):
            progress("Reading what is stored", start, len(keys))
            on_page = among(key, keys[start : start + _PAGE])
            with database.reading() as connection:
                words = connection.execute(select(*columns).where(on_page)).all()
            # Nearly every page is clean, and shows it in one search.
            if any(map(find, joined(map(text_of, words)))):
                with database.reading() as connection:
                    rows = connection.execute(key.table.select().where(on_page)).all()
                hits += [Hit(row, matches) for row in rows if (matches := find(text_of(row)))]
    with database.reading() as connection:
        documents = connection.execute(select(ConversationRow).filter_by(bank_id=bank_id, agent="document")).all()
    found.titles = [Hit(row, matches) for row in documents if (matches := find(as_bytes(row.session)))]
    return found


class Erasure:
    """Rewrites what a survey found. It looks at each row again, which may have changed since."""

    def __init__(self, changes: Changes, find: Finder, blocks: Callable[[Match], bool] = lambda match: False) -> None:
        self._changes = changes
        self._connection: Connection = changes.connection
        self._find = find
        self._blocks = blocks

    def run(self, found: Survey) -> None:
        from engine.retain.derive import derive_again

        if not found:
            return
        turn_ids = [hit.row.id for hit in found.turns]
        for turn in self._connection.execute(select(TurnRow).where(among(TurnRow.id, turn_ids))).all():
            self._forget_around(turn, self._rewrite_turn(turn))
        cited = select(SpanRow.fact_row).where(among(SpanRow.turn_id, turn_ids))
        sayings = self._connection.scalars(select(SpanRow.saying).where(col(SpanRow.fact_row).in_(cited))).all()
        derive_again(self._changes, {*turn_ids, *sayings})
        rows = [hit.row.row for hit in found.facts]
        for fact in self._connection.execute(select(FactRow).where(among(FactRow.row, rows))).all():
            self._rewrite_fact(fact)
        for hit in found.titles:
            self._retitle(hit.row)
        self._changes.words_erased()

    def _rewrite_turn(self, turn: Any) -> str:
        """Returns the words that it lost."""
        from engine.retain.retraction import erase_from_turn

        pieces = [as_bytes(sentence) for sentence in turn.sentences]
        text = b"".join(pieces)
        matches = self._find(text)
        note_sent_values(self._connection, turn.id, {match.secret_id for match in matches})
        blocked = any(map(self._blocks, matches))
        erase_from_turn(self._changes, turn.id, [] if blocked else redacted(pieces, matches))
        paths = [self._clean(path) for path in turn.paths]
        self._connection.execute(update(TurnRow).where(col(TurnRow.id) == turn.id).values(paths=paths))
        if matches:
            rules = sorted({match.rule for match in matches})
            self._changes.record("blocked" if blocked else "redacted", turn.uuid, rules=rules, already_stored=True)
        lost = text if blocked else b" ".join(text[match.start : match.end] for match in matches)
        return " ".join([lost.decode(errors="replace"), *set(turn.paths).difference(paths)]).lower()

    def _forget_around(self, turn: Any, lost: str) -> None:
        """Neighbouring facts may hold pieces of the value that no search would know. They are extracted again."""
        from engine.retain.draft import REACH
        from engine.store.turns import turns_near

        near = turns_near(self._connection, turn, REACH)
        told_there = select(SpanRow.fact_row).where(among(SpanRow.saying, near))
        for fact in self._connection.execute(select(FactRow).where(col(FactRow.row).in_(told_there))).all():
            shown = self._clean(f"{fact.text} {fact.reason}").lower()
            entities = [name for name in fact.entities if name.lower() in shown or name.lower() not in lost]
            self._changes.update_fact(fact.row, context="", entities=entities)
        self._connection.execute(update(TurnRow).where(among(TurnRow.id, near)).values(extraction=0))

    def _rewrite_fact(self, fact: Any) -> None:
        matches = self._find(as_bytes(f"{fact.text}\n{fact.reason or ''}"))
        note_sent_values(self._connection, fact.turn_id, {match.secret_id for match in matches})
        if any(map(self._blocks, matches)):
            self._changes.remove_facts([fact.row])
            return
        text, reason = self._clean(fact.text), fact.reason and self._clean(fact.reason)
        before, after = f"{fact.text} {fact.reason}".lower(), f"{text} {reason}".lower()
        entities = [
            name
            for name in fact.entities
            if self._clean(name) == name and (name.lower() in after or name.lower() not in before)
        ]
        self._changes.update_fact(fact.row, text=text, reason=reason, context="", entities=entities)

    def _retitle(self, document: Any) -> None:
        title = f"{self._clean(document.session)} ({document.id})"  # two titles may have differed only in the value
        self._connection.execute(update(ConversationRow).filter_by(id=document.id).values(session=title))
        events = update(EventRow).filter_by(bank_id=document.bank_id, subject=document.session)
        self._connection.execute(events.values(subject=title))

    def _clean(self, text: str) -> str:
        encoded = as_bytes(text)
        return redacted([encoded], self._find(encoded))[0]


def erase_new_copies(database: Database) -> None:
    """Takes bare copies of newly followed values out of every bank. Until it ends, they stay marked as new."""
    with database.reading() as connection:
        first = connection.scalar(select(FingerprintRow.serial).where(~col(FingerprintRow.swept)).order_by("serial"))
    if first is None:
        return
    knowledge = Knowledge(database)
    index, erased = knowledge.index_after(first - 1), False
    for bank_id in bank_ids(database):

        def find(text: bytes, bank_id: int = bank_id) -> list[Match]:
            return [m for m in knowledge.with_copies(text, [], index) if knowledge.action(m, bank_id) != "off"]

        if found := survey(database, bank_id, find):
            erased = True
            with database.writing() as connection:
                Erasure(Changes(database, connection, bank_id), find).run(found)
    if erased:
        database.erase_freed_bytes()
    with database.writing() as connection:
        done = col(FingerprintRow.serial).between(first, knowledge.serial)
        connection.execute(update(FingerprintRow).where(done).values(swept=True))

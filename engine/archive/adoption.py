"""Adds screened contents to a bank, within one transaction. What either side deleted stays deleted."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.archive.cleaning import Cleaned
from engine.archive.contents import Contents, KeptConversation, KeptFact
from engine.archive.snapshot import FACT_COLUMNS, TURN_COLUMNS, origin_of
from engine.curate.removal import remove_turns
from engine.retain.derive import derive_again
from engine.store.changes import Changes
from engine.store.facts import among
from engine.store.llm_tables import VerdictRow
from engine.store.tables import ConversationRow, EventRow, FactRow, LinkRow, SpanRow, TombstoneRow, TurnRow


@dataclass(frozen=True, slots=True)
class Adopted:
    turns: int
    facts: int
    known_turns: int  # that the bank already had
    deleted_turns: int  # that the user had deleted here


class Adoption:
    def __init__(self, changes: Changes, contents: Contents) -> None:
        self._changes = changes
        self._connection = changes.connection
        self._contents = contents
        self._bank = {"bank_id": changes.bank_id}
        self._stale: set[str] = set()  # new turns whose facts could not all come with them

    def run(self, cleaned: Cleaned) -> Adopted:
        contents, overlay = self._contents, self._contents.overlay
        buried = set(self._connection.scalars(select(TombstoneRow.key).filter_by(**self._bank)).all())
        buried_there = set(overlay.tombstones) - buried
        gone_there = set(overlay.tombstones) - {turn.uuid for turn in contents.turns}
        outdated = select(TurnRow).filter_by(**self._bank).where(among(TurnRow.uuid, buried_there | gone_there))
        remove_turns(self._changes, self._connection.execute(outdated).all())
        known = self._turn_ids()
        deleted = {turn.uuid for turn in contents.turns if turn.uuid in buried or turn.digest in buried}
        new = {turn.uuid for turn in contents.turns} - deleted - known.keys()
        homes = [(each, self._add_turns(each, new)) for each in contents.conversations]
        turn_ids = self._turn_ids()
        for conversation, home in homes:
            if home and conversation.forked_from in turn_ids:
                forked = update(ConversationRow).where(col(ConversationRow.id) == home)
                self._connection.execute(forked.values(forked_from=turn_ids[conversation.forked_from]))
            if any(turn.uuid in deleted for turn in conversation.turns):
                self._forget_surroundings(conversation)
        facts = self._add_facts(turn_ids, new, deleted)
        self._insert(TombstoneRow, [{"key": key} for key in buried_there])
        self._insert(LinkRow, [{"older": old, "newer": new, "linked": linked} for old, new, linked in overlay.links])
        self._add_verdicts()
        self._follow_up(cleaned, {uuid: turn_ids[uuid] for uuid in new})
        gone = len(deleted - known.keys())
        return Adopted(len(new), facts, len(contents.turns) - len(new) - gone, gone)

    def _turn_ids(self) -> dict[str, int]:
        stored = select(TurnRow.uuid, TurnRow.id).filter_by(**self._bank)
        return {turn.uuid: turn.id for turn in self._connection.execute(stored).all()}

    def _add_turns(self, conversation: KeptConversation, new: set[str]) -> int | None:
        turns = [turn for turn in conversation.turns if turn.uuid in new]
        if not turns:
            return None
        database = self._changes.database
        if self._contents.overlay.origin != origin_of(database):
            for turn in turns:
                turn.digest = database.digest("turn", turn.role, repr(turn.said_at), "".join(turn.sentences))
        identity = {"agent": conversation.agent, "session": conversation.session}
        self._insert(ConversationRow, [identity])
        home = self._connection.scalars(select(ConversationRow.id).filter_by(**self._bank, **identity)).one()
        self._insert(TurnRow, [{"conversation_id": home, **_columns(turn, TURN_COLUMNS)} for turn in turns])
        return home

    def _forget_surroundings(self, conversation: KeptConversation) -> None:
        """Its facts' context may repeat the very words that were deleted here."""
        self._stale.update(turn.uuid for turn in conversation.turns)
        for fact in conversation.facts:
            fact.context = ""

    def _add_facts(self, turn_ids: dict[str, int], new: set[str], deleted: set[str]) -> int:
        stored = select(FactRow.id, FactRow.row, FactRow.pinned).filter_by(**self._bank)
        here = {fact.id: fact for fact in self._connection.execute(stored).all()}
        added: list[KeptFact] = []
        for fact in self._contents.facts:
            whole = not any(uuid in deleted for span in fact.spans for uuid in span[:2])
            if whole and fact.id not in here and fact.turn in new:
                added.append(fact)
                continue
            self._stale.update(span[0] for span in fact.spans)
            if whole and fact.pinned and not fact.edited and fact.id in here and not here[fact.id].pinned:
                self._changes.update_fact(here[fact.id].row, **_columns(fact, FACT_COLUMNS))
        present = {*here, *(fact.id for fact in added)}
        spans, events = [], []
        for fact in added:
            fact.superseded_by = fact.superseded_by if fact.superseded_by in present else None
            row = self._changes.add_fact(**_columns(fact, FACT_COLUMNS), turn_id=turn_ids[fact.turn])
            for saying, turn, sentence, is_reason in fact.spans:
                place = {"saying": turn_ids[saying], "turn_id": turn_ids[turn], "sentence": sentence}
                spans.append({"fact_row": row, **place, "is_reason": is_reason})
            events += [{"at": at, "action": action, "subject": fact.id, "detail": {}} for at, action in fact.history]
        if spans:
            self._connection.execute(insert(SpanRow).on_conflict_do_nothing(), spans)
        self._insert(EventRow, events)
        return len(added)

    def _add_verdicts(self) -> None:
        """They are stored under hashes of the two facts' words, which differ from one database to the next."""
        verdicts = self._contents.overlay.verdicts
        named = among(FactRow.id, {fact_id for verdict in verdicts for fact_id in verdict[:2]})
        stored = select(FactRow.id, FactRow.gist).filter_by(**self._bank).where(named)
        gists = {fact.id: fact.gist for fact in self._connection.execute(stored).all()}
        known = [verdict for verdict in verdicts if verdict[0] in gists and verdict[1] in gists]
        self._insert(
            VerdictRow, [{"older": gists[old], "newer": gists[new], "replaces": said} for old, new, said in known]
        )

    def _follow_up(self, cleaned: Cleaned, new: dict[str, int]) -> None:
        for action, turns in (("redacted", cleaned.redacted), ("blocked", cleaned.blocked)):
            for uuid in turns.keys() & new.keys():
                self._changes.record(action, uuid, rules=turns[uuid])
        screened = [new[uuid] for uuid in (*cleaned.redacted, *cleaned.blocked) if uuid in new]
        # An extracted fact may hold a piece of a value, cut where no rule knows it, so it is made again.
        citing = select(SpanRow.saying).join(FactRow).where(among(SpanRow.turn_id, screened), ~col(FactRow.pinned))
        derive_again(self._changes, set(self._connection.scalars(citing).all()))
        stale = [new[uuid] for uuid in self._stale if uuid in new]
        self._connection.execute(update(TurnRow).where(among(TurnRow.id, stale)).values(extraction=0))

    def _insert(self, table: Any, rows: list[dict[str, Any]]) -> None:
        if rows:
            self._connection.execute(insert(table).on_conflict_do_nothing(), [self._bank | row for row in rows])


def _columns(kept: object, names: list[str]) -> dict[str, Any]:
    return {name: getattr(kept, name) for name in names}

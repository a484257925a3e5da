"""The review queue: pairs of current facts that a person should look at, and what can be done about each."""

from collections import Counter
from functools import partial
from typing import Any

from sqlalchemy import Connection, delete, func, literal, update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.bank import Bank, Change
from engine.curate.editing import Undo, remember, undo_change
from engine.errors import InvalidInputError, NotFoundError
from engine.local_bank import LocalBank
from engine.recall.likeness import close_pairs
from engine.reflect.comparing import CONNECTED, Wording, compare
from engine.reflect.values import Action, Insight, InsightKind, Review
from engine.retain.derive import fact_id
from engine.store.changes import Changes
from engine.store.facts import among, facts_by_row, find_fact
from engine.store.llm_tables import DismissalRow
from engine.store.tables import FactRow, LinkRow, SpanRow, TurnRow, VectorRow

MOST_FACTS = 5000
_MOST_SHOWN: dict[InsightKind, int] = {"conflict": 200, "duplicate": 200, "connection": 30}
_RARE_FACTS, _RARE_SHARE = 3, 0.01


class Insights:
    def __init__(self, bank: Bank) -> None:
        if not isinstance(bank, LocalBank):
            raise InvalidInputError("insights are found only in a bank on this machine")
        self._bank = bank
        self._database = bank.database

    def review(self) -> Review:
        """Of each kind, the latest first."""
        current = select(FactRow, TurnRow.conversation_id).join(TurnRow, col(TurnRow.id) == FactRow.turn_id)
        current = current.where(FactRow.bank_id == self._bank.id, FactRow.kind != "note")
        current = current.where(col(FactRow.superseded_by).is_(None)).order_by(col(FactRow.said_at).desc())
        with self._database.reading() as connection:
            facts = connection.execute(current.limit(MOST_FACTS)).all()
            embedded = connection.scalars(select(func.count()).where(among(VectorRow.fact_row, [f.row for f in facts])))
            waiting = len(facts) - embedded.one()
            insights = self._found(connection, facts)
        notices = [f"{waiting:,} of the facts have no vector yet, and were not compared"] * bool(waiting)
        notices += [f"only the latest {MOST_FACTS:,} facts were compared"] * (len(facts) == MOST_FACTS)
        return Review(insights, notices)

    def find(self, insight_id: str) -> Insight:
        start = insight_id.strip().lower()
        found = [each for each in self.review().insights if start and each.id.startswith(start)]
        if len(found) != 1:
            raise NotFoundError('that is not the id of one insight; run "hindsight-tui insights" to see ids')
        return found[0]

    def settle(self, insight: Insight, action: Action) -> Change:
        older, newer = insight.older.id, insight.newer.id
        if action == "merge":
            return self._merge(older, newer)
        if action == "supersede":
            self._bank.link(older, newer, True)
            return Change(partial(self._unlink, older, newer))
        if action == "dismiss":
            self._dismiss(insight.id, True)
            return Change(partial(self._dismiss, insight.id, False))
        return self._bank.delete([older if action == "delete-older" else newer])

    def _found(self, connection: Connection, facts: Any) -> list[Insight]:
        dismissed = set(connection.scalars(select(DismissalRow.insight).filter_by(bank_id=self._bank.id)).all())
        unlinked = connection.execute(select(LinkRow.older, LinkRow.newer).filter_by(bank_id=self._bank.id)).all()
        dismissed.update(_pair_id(*link) for link in unlinked)  # the user has said that both hold
        wordings = {fact.row: Wording.of(fact) for fact in facts}
        uses = Counter(stem for wording in wordings.values() for stem in wording.words)
        rare = {stem for stem, count in uses.items() if count <= max(_RARE_FACTS, _RARE_SHARE * len(facts))}
        kept: dict[InsightKind, list[tuple[str, int, int, str]]] = {kind: [] for kind in _MOST_SHOWN}
        for pair in sorted(close_pairs(connection, facts, CONNECTED), key=lambda pair: -pair.newer.said_at):
            older, newer = pair.older, pair.newer
            if found := compare(pair, wordings[older.row], wordings[newer.row], rare):
                kind, why = found
                # Two things said in one breath are both meant.
                apart = older.conversation_id != newer.conversation_id or (
                    kind != "connection" and older.turn_id != newer.turn_id
                )
                if (
                    apart
                    and len(kept[kind]) < _MOST_SHOWN[kind]
                    and (name := _pair_id(older.id, newer.id)) not in dismissed
                ):
                    kept[kind].append((name, older.row, newer.row, why))
        shown = facts_by_row(connection, [row for each in kept.values() for _, *rows, _ in each for row in rows])
        return [
            Insight(name, kind, shown[older], shown[newer], why)
            for kind, each in kept.items()
            for name, older, newer, why in each
            if older in shown and newer in shown
        ]

    def _dismiss(self, insight_id: str, dismissed: bool) -> None:
        row = {"bank_id": self._bank.id, "insight": insight_id}
        with self._database.writing() as connection:
            if dismissed:
                connection.execute(insert(DismissalRow).on_conflict_do_nothing(), row)
            else:
                connection.execute(delete(DismissalRow).filter_by(**row))

    def _unlink(self, older: str, newer: str) -> None:
        """Unlike the user's own unlinking, it leaves the question open, so the pair is back in the queue."""
        self._bank.link(older, newer, False)
        with self._database.writing() as connection:
            connection.execute(delete(LinkRow).filter_by(bank_id=self._bank.id, older=older, newer=newer))

    def _merge(self, one: str, other: str) -> Change:
        """One fact takes over the other's sources. No word is erased, so deleting it later erases both sayings."""
        with self._database.writing() as connection:
            changes = Changes(self._database, connection, self._bank.id)
            pair = [find_fact(connection, self._bank.id, each) for each in (one, other)]
            merged, kept = sorted(pair, key=lambda f: (f.edited, f.author == "user", bool(f.reason), f.said_at))
            undo = Undo(*remember(changes, pair), {}, {}, 0)
            moved = update(SpanRow).prefix_with("OR IGNORE").where(col(SpanRow.fact_row) == merged.row)
            connection.execute(moved.values(fact_row=kept.row))
            replaced = select(FactRow.row).filter_by(bank_id=self._bank.id, superseded_by=merged.id)
            for row in connection.scalars(replaced).all():
                changes.update_fact(row, superseded_by=kept.id)
            links = select(LinkRow.bank_id, LinkRow.older, literal(kept.id), LinkRow.linked)
            links = links.filter_by(bank_id=self._bank.id, newer=merged.id, linked=True)
            connection.execute(insert(LinkRow).prefix_with("OR IGNORE").from_select(list(LinkRow.model_fields), links))
            changes.remove_facts([merged.row])
            changes.update_fact(kept.row, pinned=True)
            changes.record("merged with a duplicate", kept.id)
        self._bank.service.wake(self._bank.id)
        return Change(partial(self._unmerge, undo))

    def _unmerge(self, undo: Undo) -> None:
        undo_change(self._database, self._bank.id, undo)
        self._bank.service.wake(self._bank.id)


def _pair_id(one: str, other: str) -> str:
    return fact_id(*sorted([one, other]))

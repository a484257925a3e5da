"""The one way in for turns: store them once screened, and derive their facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import update
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.store.changes import Changes
from engine.store.tables import ConversationRow, TombstoneRow, TurnRow
from engine.store.turns import fork_point, last_turn

MAX_PATHS = 40  # kept for one turn


@dataclass(frozen=True, slots=True)
class ScreenedTurn:
    uuid: str
    digest: str
    role: str
    via: str
    said_at: float
    spoke: bool  # false when the record only touched files
    sentences: list[str]
    paths: list[str]
    blocked: bool
    rules: tuple[str, ...]


class Intake:
    """Appends to one conversation within one transaction."""

    def __init__(self, changes: Changes, agent: str, session: str) -> None:
        self._changes = changes
        self._connection = changes.connection
        self._identity: dict[str, Any] = {"bank_id": changes.bank_id, "agent": agent, "session": session}

    def add(self, turns: Sequence[ScreenedTurn]) -> int:
        """Returns how many were new."""
        if not turns:
            return 0
        self._connection.execute(insert(ConversationRow).on_conflict_do_nothing(), self._identity)
        conversation = self._connection.scalars(select(ConversationRow.id).filter_by(**self._identity)).one()
        new, leading_paths, last_copied = self._sort_out(turns)
        previous = last_turn(self._connection, conversation)
        if previous and leading_paths:
            paths = {"paths": _kept([*previous.paths, *leading_paths])}
            self._connection.execute(update(TurnRow).where(col(TurnRow.id) == previous.id), paths)
        if not previous and last_copied:
            forked = update(ConversationRow).where(col(ConversationRow.id) == conversation)
            self._connection.execute(forked.values(forked_from=last_copied))
        if new:
            self._append(conversation, previous or fork_point(self._connection, conversation), new)
        return len(new)

    def _sort_out(self, turns: Sequence[ScreenedTurn]) -> tuple[list[ScreenedTurn], list[str], int | None]:
        """The new turns, the paths touched before any was spoken, and the last stored turn that they follow."""
        bank_id, uuids = self._changes.bank_id, [turn.uuid for turn in turns]
        copies = select(TurnRow.uuid, TurnRow.id).where(TurnRow.bank_id == bank_id, col(TurnRow.uuid).in_(uuids))
        stored = {uuid: turn_id for uuid, turn_id in self._connection.execute(copies).all()}
        keys = [*uuids, *(turn.digest for turn in turns)]
        tombstones = select(TombstoneRow.key).where(TombstoneRow.bank_id == bank_id, col(TombstoneRow.key).in_(keys))
        seen = {*stored, *self._connection.scalars(tombstones).all()}
        new: list[ScreenedTurn] = []
        leading_paths: list[str] = []
        paths, last_copied = leading_paths, None
        for turn in turns:
            if not turn.spoke:
                paths += turn.paths
            elif turn.uuid in seen or turn.digest in seen:
                paths = []
                last_copied = last_copied if new else stored.get(turn.uuid, last_copied)
            else:
                seen.add(turn.uuid)
                new.append(turn)
                paths = turn.paths
        return new, leading_paths, last_copied

    def _append(self, conversation: int, previous: Any, turns: list[ScreenedTurn]) -> None:
        from engine.retain.derive import derive_new  # a sync that finds nothing new is spared the extractor

        position, exchange = (previous.position, previous.exchange) if previous else (0, 0)
        rows: list[dict[str, Any]] = []
        for turn in turns:
            position += 1
            exchange += turn.role == "user"
            place = {"conversation_id": conversation, "position": position, "exchange": exchange}
            said = {name: getattr(turn, name) for name in ("uuid", "digest", "role", "via", "said_at", "sentences")}
            rows.append({"bank_id": self._changes.bank_id, **place, **said, "paths": _kept(turn.paths)})
            if turn.blocked or turn.rules:
                self._changes.record("blocked" if turn.blocked else "redacted", turn.uuid, rules=list(turn.rules))
        self._connection.execute(insert(TurnRow), rows)
        derive_new(self._changes, conversation, rows[0]["exchange"], exchange)
        self._changes.record("retained", self._identity["session"], agent=self._identity["agent"], turns=len(rows))


def _kept(paths: list[str]) -> list[str]:
    return list(dict.fromkeys(paths))[:MAX_PATHS]

"""What ranking needs to know of each fact in a bank, as arrays. A catalog never changes, so threads share it freely."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from engine.recall.arrays import Ints, Mask, locate

_FIELDS = np.dtype(
    [
        *(
            (name, np.int64)
            for name in ("row", "revision", "conversation", "position", "exchange", "characters", "bytes")
        ),
        ("said_at", np.float64),
        *((name, np.bool_) for name in ("note", "unsure", "rule", "replaced", "asks")),
    ]
)
_REVISION = text("SELECT revision FROM bank WHERE id = :bank")
_CHANGED = text("""
    SELECT fact.row, revision, conversation_id, position, exchange,
        length(text), length(CAST(text || coalesce(reason, '') AS BLOB)), fact.said_at,
        kind = 'note' AND context = '', kind = 'note', kind = 'rule', superseded_by IS NOT NULL,
        substr(text, -1) IN ('?', '？'), entities
    FROM fact JOIN turn ON turn.id = fact.turn_id WHERE fact.bank_id = :bank AND revision > :after
""")
_REMOVED = text("SELECT fact_row FROM removal WHERE bank_id = :bank AND revision > :after")


@dataclass(frozen=True)
class Difference:
    revision: int
    facts: NDArray[np.void]  # new or changed
    entities: list[str]  # of each of those, as JSON
    outdated: Ints  # the rows that changed or went


class Catalog:
    """Facts in the order of their rows."""

    def __init__(self, revision: int = -1, facts: NDArray[np.void] | None = None) -> None:
        self.revision = revision
        self._facts = np.empty(0, _FIELDS) if facts is None else facts
        self.rows: Ints = self._facts["row"].copy()
        self.revisions: Ints = self._facts["revision"].copy()
        self.conversations: Ints = self._facts["conversation"].copy()
        self.said_at: NDArray[np.float64] = self._facts["said_at"].copy()
        self.bytes: Ints = self._facts["bytes"]
        self.characters: Ints = self._facts["characters"]
        # A note with a context nearly passed as a decision. It is ranked as one, though an unsure one.
        self.unsure: Mask = self._facts["unsure"]
        self.notes: Mask = self._facts["note"].copy()
        self.rules: Mask = self._facts["rule"]
        self.replaced: Mask = self._facts["replaced"]
        self.asks: Mask = self._facts["asks"]

    def __len__(self) -> int:
        return len(self.rows)

    def difference(self, connection: Connection, bank_id: int) -> Difference | None:
        # Read first, so that a change committed meanwhile is read twice and not missed.
        revision = connection.execute(_REVISION, {"bank": bank_id}).scalar() or 0
        if revision == self.revision:
            return None
        since = {"bank": bank_id, "after": self.revision}
        changed = connection.execute(_CHANGED, since).all()
        removed = connection.scalars(_REMOVED, since).all() if len(self) else []
        facts = np.array([record[:-1] for record in changed], dtype=_FIELDS)
        outdated = np.concatenate([facts["row"], np.array(removed, dtype=np.int64)])
        return Difference(revision, facts, [record[-1] for record in changed], outdated)

    def updated(self, difference: Difference) -> "Catalog":
        facts = np.concatenate([self._facts[~np.isin(self.rows, difference.outdated)], difference.facts])
        return Catalog(difference.revision, facts.take(np.argsort(facts["row"], kind="stable")))

    def places(self, rows: Ints, revisions: Ints | None = None) -> Ints:
        """-1 for a fact that has gone, or that has changed since the revision given."""
        places = locate(self.rows, rows)
        if revisions is None or not len(self):
            return places
        return np.where(self.revisions[places] == revisions, places, -1)

    @cached_property
    def dialogue(self) -> "Dialogue":
        return Dialogue(self.conversations, self._facts["position"], self._facts["exchange"])

    @cached_property
    def beside_replaced(self) -> Mask:
        """The facts from the turn of a replaced decision or the next ones, which tend to repeat it."""
        turns = self.dialogue.beside(self.dialogue.turn_of[self.replaced], np.array([[-1], [0], [1]]))
        return np.isin(self.dialogue.turn_of, turns)


class Dialogue:
    """The facts in the order that they were said, grouped into turns. Only turns that gave a fact are counted."""

    def __init__(self, conversations: Ints, positions: Ints, exchanges: Ints) -> None:
        moments = conversations << 32 | positions
        self._order = np.argsort(moments, kind="stable")
        self._starts = np.flatnonzero(np.diff(moments[self._order], prepend=-1, append=-1))
        firsts = self._order[self._starts[:-1]]
        self.turn_of: Ints = np.searchsorted(moments[firsts], moments)
        self.conversation_of: Ints = np.cumsum(np.diff(conversations[firsts], prepend=-1) != 0)[self.turn_of] - 1
        self._conversations, self._exchanges = conversations[firsts], exchanges[firsts]

    def beside(self, turns: Ints, steps: Ints) -> Ints:
        """For each step, the turn that many later, or -1 in another conversation or more than an exchange away."""
        other = np.clip(turns + steps, 0, len(self._exchanges) - 1)
        near = np.abs(self._exchanges[other] - self._exchanges[turns]) <= 1
        return np.where(
            (other == turns + steps) & near & (self._conversations[other] == self._conversations[turns]), other, -1
        )

    def facts_of(self, turns: Ints) -> Ints:
        sizes = self._starts[turns + 1] - self._starts[turns]
        return self._order[np.repeat(self._starts[turns + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]

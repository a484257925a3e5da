"""A decision, rule or lesson while it is being put together."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.retain.draft import Draft, Span, StoredTurn
from engine.retain.entities import find_entities
from engine.retain.extract.layout import Sentence
from engine.retain.extract.wording import Piece, clip, fit, join
from engine.values import Kind, Role

# Five facts with their reasons must fit the 2,000 characters that an agent is handed.
ROOM = 380
TEXT_ROOM = 260
CONTEXT_ROOM = 440
_MAX_PATHS = 4


@dataclass(slots=True)
class Finding:
    kind: Kind
    author: Role
    anchor: Sentence  # where it was settled, which may be a bare "yes"
    statement: list[Piece]
    reasons: list[Piece] = field(default_factory=list)  # the best first
    # Said too far back to be taken out of the notes without breaking draft.REACH.
    distant_reasons: list[Piece] = field(default_factory=list)
    context: list[Sentence] = field(default_factory=list)
    echoes: list[Sentence] = field(default_factory=list)  # sentences that only say the same again
    agreed: bool = False  # whether the statement is in the agent's words
    vague: bool = False  # whether its words may fail to say what was settled
    merits: list[Piece] = field(default_factory=list)  # what the agent said of the option that was picked
    passed_over: set[Sentence] = field(default_factory=set)  # the list that it was picked from

    @property
    def stated(self) -> list[Sentence]:
        return [each.source for each in self.statement]

    def shown(self) -> tuple[list[Piece], list[Piece]]:
        statement = fit(self.statement, TEXT_ROOM)
        stated = {each.text for each in statement}
        reasons = {each.text: each for each in (*self.reasons, *self.distant_reasons) if each.text not in stated}
        return statement, fit(reasons.values(), ROOM - sum(len(each.text) + 2 for each in statement))

    def covered(self) -> set[Sentence]:
        """The sentences that need no note of their own."""
        statement, reasons = self.shown()
        pieces = [*statement, *(each for each in reasons if each in self.reasons)]
        return {self.anchor, *self.echoes, *(each.source for each in pieces if each.whole)}

    def draft(self, turns: Sequence[StoredTurn]) -> Draft:
        statement, reasons = self.shown()
        reasons.sort(key=lambda each: (each.source.turn != self.anchor.turn, each.source.turn, each.source.number))
        stating = dict.fromkeys([self.anchor, *(each.source for each in statement)])
        explaining = dict.fromkeys(each.source for each in reasons if each.source not in stating)
        spans = tuple(Span(each.turn, each.number, each in explaining) for each in (*stating, *explaining))
        text, reason = join(each.text for each in statement), join(each.text for each in reasons)
        around = [each for each in dict.fromkeys(self.context) if each not in stating and each not in explaining]
        # Never empty, since a context is what tells a doubtful decision from other notes.
        context = clip(join(clip(each.text, CONTEXT_ROOM // 2) for each in around or [self.anchor]), CONTEXT_ROOM)
        named = join([text, reason, *(each.text for each in self.echoes)])
        entities = find_entities(named, turns[self.anchor.turn].paths[:_MAX_PATHS])
        return Draft(self.kind, text, self.author, spans, reason or None, context, entities)

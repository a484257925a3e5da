"""An LLM's fact is not a function of its sources, so it cannot be made again without some words. It goes instead."""

from collections.abc import Sequence

from sqlmodel import col, select

from engine.retain.derive import derive_again
from engine.store.changes import Changes
from engine.store.tables import FactRow, SpanRow, TurnRow
from engine.words import content_words


def erase_from_turn(changes: Changes, turn_id: int, sentences: Sequence[str]) -> None:
    """Rewrites a turn that loses words. Offline facts take the place of the LLM's that rested on them."""
    connection = changes.connection
    turn = connection.execute(select(TurnRow).where(TurnRow.id == turn_id)).one()
    changes.rewrite_turn(turn_id, sentences)
    written = select(FactRow).join(TurnRow, col(TurnRow.id) == FactRow.turn_id)
    written = written.where(TurnRow.conversation_id == turn.conversation_id, FactRow.by_llm, ~col(FactRow.pinned))
    if not (facts := connection.execute(written).all()):
        return
    changed = [index for index, was in enumerate(turn.sentences) if [was] != list(sentences[index : index + 1])]
    cites = select(SpanRow.fact_row).where(SpanRow.turn_id == turn_id, col(SpanRow.sentence).in_(changed))
    citing = set(connection.scalars(cites).all())
    lost = lost_words(turn.sentences, sentences)
    for fact in facts:
        words = " ".join([fact.text, fact.reason or "", *fact.entities])
        if fact.row in citing or borrows(changes, fact.row, lost & content_words(words)):
            sayings = set(connection.scalars(select(SpanRow.saying).where(SpanRow.fact_row == fact.row)).all())
            changes.remove_facts([fact.row])
            derive_again(changes, sayings)
        elif lost & content_words(fact.context):
            changes.update_fact(fact.row, context="")


def lost_words(before: Sequence[str], after: Sequence[str]) -> set[str]:
    return content_words(" ".join(before)) - content_words(" ".join(after))


def borrows(changes: Changes, row: int, words: set[str]) -> bool:
    """Whether the fact has one of these words from outside the turns that it cites."""
    if not words:
        return False
    cited = select(TurnRow.sentences).join(SpanRow, col(SpanRow.turn_id) == TurnRow.id).where(SpanRow.fact_row == row)
    return not words <= content_words(" ".join(" ".join(each) for each in changes.connection.scalars(cited).all()))

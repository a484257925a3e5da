"""Finds the facts in a stretch of conversation."""

from collections.abc import Sequence

from engine.retain.draft import Draft, Embed, Span, StoredTurn
from engine.retain.entities import find_entities

VERSION = 1


def extract(turns: Sequence[StoredTurn], embed: Embed | None = None) -> list[Draft]:
    drafts = []
    for index, turn in enumerate(turns):
        groups: list[list[int]] = [[]]
        for number, sentence in enumerate(turn.sentences):
            if sentence.strip() and not sentence.lstrip().startswith(("```", "|")):
                if groups[-1] and sum(len(turn.sentences[each]) for each in groups[-1]) + len(sentence) > 500:
                    groups.append([])
                groups[-1].append(number)
        for group in filter(None, groups):
            text = " ".join("".join(turn.sentences[number] for number in group).split())
            spans = tuple(Span(index, number) for number in group)
            drafts.append(Draft("note", text, turn.role, spans, entities=find_entities(text, turn.paths)))
    return drafts

"""Works out where a fact's words are: in its sources, and wherever the agent repeated them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection
from sqlmodel import col, select

from engine.curate.corpus import Corpus
from engine.store.tables import FactRow, SpanRow, TurnRow
from engine.words import all_words, blank_out, content_words, restates

# A word that more turns than this hold is the project's vocabulary, and no longer tells of one fact.
_MOST_ECHOES = 12
_SHORTEST_PART = 5  # shorter words turn up inside unrelated ones


@dataclass(slots=True)
class Words:
    sentences: list[str]
    paths: list[str]


class Echoes:
    """Plans erasures over a bank's turns. Nothing is written: `before` and `after` hold the turns that change."""

    def __init__(self, connection: Connection, bank_id: int) -> None:
        self._connection = connection
        self.before: dict[int, Words] = {}
        self.after: dict[int, Words] = {}
        self.distinctive: set[str] = set()
        self._turns: dict[int, Any] = {}
        self._corpus = Corpus(connection, bank_id)

    def erase_fact(self, fact: Any) -> None:
        spans = self._spans(fact)
        for span in spans:
            if not (span.is_reason and self._settles_another(span)):
                self._set(span.turn_id, span.sentence, "")
        words = content_words(f"{fact.text} {fact.reason or ''}")
        holders = self._rare(words)
        nearby = self._nearby(spans)
        claims = [content_words(part) for part in (fact.text, fact.reason) if part]
        later = {turn_id for held in holders.values() for turn_id in held if self._echoes(turn_id, fact)}
        for turn_id in nearby | later:
            for index, sentence in enumerate(self._current(turn_id).sentences):
                if any(
                    restates(content_words(sentence), claim) for claim in claims[: None if turn_id in nearby else 1]
                ):
                    self._set(turn_id, index, "")
        self._blank_distinctive(fact, holders, nearby, {span.turn_id for span in spans})

    def erase_words(self, fact: Any, kept: str) -> None:
        """For an edit: the fact's words that are not in `kept`."""
        removed = all_words(f"{fact.text} {fact.reason or ''}") - all_words(kept)
        spans = self._spans(fact)
        for span in spans:
            sentences = self._current(span.turn_id).sentences
            if span.sentence < len(sentences):
                self._set(span.turn_id, span.sentence, blank_out(sentences[span.sentence], removed))
        holders = self._rare({word for word in content_words(" ".join(removed)) if word not in kept.lower()})
        self._blank_distinctive(fact, holders, self._nearby(spans), {span.turn_id for span in spans})

    def _blank_distinctive(self, fact: Any, holders: dict[str, list[int]], nearby: set[int], sources: set[int]) -> None:
        """A word is distinctive if it is left nowhere but in the agent's turns around the fact, or, for a name that
        the user introduced here, in the agent's later turns."""
        for word, held in holders.items():
            left = [turn_id for turn_id in held if word in "".join(self._current(turn_id).sentences).lower()]
            is_name = _is_name(word, fact)
            if not all(turn_id in nearby or (is_name and self._echoes(turn_id, fact)) for turn_id in left):
                continue
            self.distinctive.add(word)
            within = [word] if len(word) >= _SHORTEST_PART or not word.isascii() else []
            for turn_id in {*left, *nearby, *sources}:
                current = self._current(turn_id)
                sentences = [blank_out(sentence, [word], within) for sentence in current.sentences]
                paths = [path for path in current.paths if blank_out(path, [word], within) == path]
                self._replace(turn_id, Words(sentences, paths))

    def _settles_another(self, span: Any) -> bool:
        """One decision may be the reason for another, and does not go with it."""
        same = SpanRow.turn_id == span.turn_id, SpanRow.sentence == span.sentence, SpanRow.fact_row != span.fact_row
        others = select(FactRow.row).join(SpanRow).where(*same, ~col(SpanRow.is_reason), FactRow.kind != "note")
        return self._connection.scalar(others.limit(1)) is not None

    def _echoes(self, turn_id: int, fact: Any) -> bool:
        turn = self._turn(turn_id)
        return bool(fact.author == "user" and turn.role == "agent" and turn.said_at >= fact.said_at)

    def _rare(self, words: Collection[str]) -> dict[str, list[int]]:
        holders = {word: self._corpus.holding(word, _MOST_ECHOES + 1) for word in sorted(words)}
        return {word: held for word, held in holders.items() if len(held) <= _MOST_ECHOES}

    def _spans(self, fact: Any) -> list[Any]:
        return list(self._connection.execute(select(SpanRow).where(SpanRow.fact_row == fact.row)).all())

    def _nearby(self, spans: list[Any]) -> set[int]:
        """The agent's turns in each source's exchange, and on both sides of a turn of the user's."""
        nearby: set[int] = set()
        for turn in map(self._turn, {span.turn_id for span in spans}):
            around = col(TurnRow.exchange).between(turn.exchange - (turn.role == "user"), turn.exchange)
            agents = select(TurnRow.id).where(TurnRow.conversation_id == turn.conversation_id, TurnRow.role == "agent")
            nearby.update(self._connection.scalars(agents.where(around)).all())
        return nearby

    def _turn(self, turn_id: int) -> Any:
        if turn_id not in self._turns:
            self._turns[turn_id] = self._connection.execute(select(TurnRow).where(TurnRow.id == turn_id)).one()
        return self._turns[turn_id]

    def _current(self, turn_id: int) -> Words:
        return self.after.get(turn_id) or Words(self._turn(turn_id).sentences, self._turn(turn_id).paths)

    def _set(self, turn_id: int, index: int, sentence: str) -> None:
        current = self._current(turn_id)
        sentences = [sentence if place == index else old for place, old in enumerate(current.sentences)]
        self._replace(turn_id, Words(sentences, current.paths))

    def _replace(self, turn_id: int, words: Words) -> None:
        if words != self._current(turn_id):
            self.before.setdefault(turn_id, self._current(turn_id))
            self.after[turn_id] = words


def _is_name(word: str, fact: Any) -> bool:
    names = [name for name in fact.entities if "." not in name and "/" not in name]
    mixed = any(map(str.isdigit, word)) and any(map(str.isalpha, word))
    return mixed or any(word == name.lower() for name in names)

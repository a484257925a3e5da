"""Turns a Hindsight server's documents and facts into conversations and facts of ours."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from engine.archive.contents import KeptConversation, KeptFact, KeptTurn, Many
from engine.archive.spelling import Line, kind_and_author, moment_of, read_dialogue, split_reason
from engine.defense.redaction import without_private
from engine.retain.derive import fact_id
from engine.retain.draft import EXTRACTOR_VERSION
from engine.retain.entities import MAX_ENTITIES, find_entities
from engine.retain.sentences import split_sentences
from engine.sources.reader import without_added_blocks
from engine.sources.turn import Via
from engine.store.database import Database
from engine.words import content_words

AGENT = "hindsight"
_SHARED_WORDS = 0.5  # of the shorter, for a sentence to count as a source of a fact in other words

Sentence = tuple[KeptTurn, int]


class Memory(BaseModel):
    """A fact, an observation, or the row of an invalidated fact."""

    text: str
    mentioned_at: str | None = None
    event_date: str | None = None
    created_at: str | None = None
    metadata: Any = None
    entities: Many[str] | None = None
    chunk_index: int | None = None
    document_id: str | None = None


class Chunk(BaseModel):
    chunk_index: int
    chunk_text: str


class Document(BaseModel):
    id: str
    original_text: str | None = None
    created_at: str | None = None
    chunks: Many[Chunk] = []
    facts: Many[Memory] = []


class Converter:
    def __init__(self, database: Database, invalidated: Sequence[Memory]) -> None:
        self._database = database
        self._invalidated: dict[str | None, list[Memory]] = defaultdict(list)
        for memory in invalidated:
            self._invalidated[memory.document_id].append(memory)

    def conversation(self, document: Document) -> KeptConversation:
        return _Conversion(self._database, document, self._invalidated[document.id]).run()


class _Conversion:
    """The server's facts are kept as they are. From a conversation we also extract our own, as from a transcript."""

    def __init__(self, database: Database, document: Document, invalidated: list[Memory]) -> None:
        self._database = database
        self._document = document
        self._invalidated = invalidated
        self._made = KeptConversation(AGENT, document.id)
        self._began = moment_of(document.created_at) or time.time()
        self._repeats = Counter[tuple[str, ...]]()
        self._holders: dict[str, list[int]] = defaultdict(list)
        self._sentences: list[tuple[Sentence, int]] = []  # each with its count of words

    def run(self) -> KeptConversation:
        document = self._document
        chunks = {chunk.chunk_index: chunk.chunk_text for chunk in document.chunks}
        whole = document.original_text or "\n".join(text for _, text in sorted(chunks.items()))
        if (dialogue := read_dialogue(whole)) is not None:
            self._convert_dialogue(dialogue, set(map(str.strip, chunks.values())))
        else:
            self._convert_text(chunks or {0: whole})
        return self._made

    def _convert_dialogue(self, dialogue: list[Line], chunks: set[str]) -> None:
        self._index([self._add_turn(line, "said", extraction=0) for line in dialogue])
        for memory in self._document.facts:
            if memory.text.strip() not in chunks:  # a server with no model stores raw pieces of JSON as its facts
                self._add_fact(memory, None, self._sources(memory.text))
        self._erase_invalidated()

    def _convert_text(self, chunks: dict[int, str]) -> None:
        facts = self._document.facts
        extraction = EXTRACTOR_VERSION if facts or self._invalidated else 0
        times = {memory.chunk_index: self._time_of(memory) for memory in facts}
        turns = {
            index: self._add_turn(Line("agent", text, times.get(index)), "document", extraction)
            for index, text in sorted(chunks.items())
            if text.strip()
        }
        self._index(list(turns.values()))
        told = Counter(memory.chunk_index for memory in facts)
        for memory in facts:
            turn = turns.get(memory.chunk_index) if memory.chunk_index is not None else None
            if turn and told[memory.chunk_index] == 1:
                sources = [(turn, index) for index in range(len(turn.sentences))]
            else:
                sources = self._sources(memory.text)
            self._add_fact(memory, sources[0][0] if sources else None, sources)
        self._erase_invalidated()

    def _erase_invalidated(self) -> None:
        """The server leaves such a fact's words in its document, from which they would be extracted again."""
        for memory in self._invalidated:
            lines = read_dialogue(memory.text)
            for text in [line.text for line in lines] if lines else [memory.text]:
                for turn, index in self._sources(text):
                    turn.sentences[index] = ""

    def _add_turn(self, line: Line, via: Via, extraction: int) -> KeptTurn:
        last = self._made.turns[-1] if self._made.turns else None
        self._repeats[key := (line.role, via, line.text)] += 1
        name = self._database.digest("imported", self._document.id, *key, str(self._repeats[key]))
        exchange = (last.exchange if last else 0) + (line.role == "user" or via == "document")
        said_at = line.said_at or (last.said_at if last and via == "said" else self._began)
        sentences = split_sentences(without_private(without_added_blocks(line.text) if via == "said" else line.text))
        turn = KeptTurn(name, name, len(self._made.turns) + 1, exchange, line.role, via, said_at, sentences)
        turn.extraction = extraction
        self._made.turns.append(turn)
        return turn

    def _add_fact(self, memory: Memory, main: KeptTurn | None, sources: list[Sentence]) -> None:
        """Without a main turn it gets one of its own words, and so leaves its sources free for our extractor."""
        words, said_at = without_private(memory.text).strip(), self._time_of(memory)
        if not words:
            return
        kind, author = kind_and_author(memory.metadata if isinstance(memory.metadata, dict) else None)
        if main is None:
            main = self._add_turn(Line(author, words, said_at), "document", EXTRACTOR_VERSION)
            sources = [*((main, index) for index in range(len(main.sentences))), *sources]
        self._repeats[key := (main.uuid, words)] += 1
        name = fact_id(self._database.digest(*key), self._repeats[key])
        text, reason = split_reason(words)
        spans = [(main.uuid, turn.uuid, index, False) for turn, index in sources]
        entities = list(dict.fromkeys([*(memory.entities or ()), *find_entities(words)]))[:MAX_ENTITIES]
        self._made.facts.append(
            KeptFact(name, main.uuid, kind, text, author, said_at, spans, reason, entities=entities, pinned=True)
        )

    def _time_of(self, memory: Memory) -> float:
        return moment_of(memory.mentioned_at, memory.event_date, memory.created_at) or self._began

    def _index(self, turns: list[KeptTurn]) -> None:
        for turn in turns:
            for index, sentence in enumerate(turn.sentences):
                words = content_words(sentence)
                for word in words:
                    self._holders[word].append(len(self._sentences))
                self._sentences.append(((turn, index), len(words)))

    def _sources(self, text: str) -> list[Sentence]:
        """For each sentence of a fact, the one of the document that is most like it. Deleting the fact erases these."""
        found = set()
        for words in map(content_words, split_sentences(text)):
            # The rarest words name the candidates, so a long document is not compared whole with each of its facts.
            rare = sorted((word for word in words if word in self._holders), key=lambda w: (len(self._holders[w]), w))
            shared = Counter(number for word in rare[:12] for number in self._holders[word][:200])
            best = max(shared, key=lambda number: (shared[number], -self._sentences[number][1]), default=None)
            if best is not None and shared[best] > _SHARED_WORDS * min(len(words), self._sentences[best][1], 12):
                found.add(best)
        return [self._sentences[number][0] for number in sorted(found)]

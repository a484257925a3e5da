"""Reads the shape of a conversation: its exchanges, and each turn's paragraphs, lists, tables and code."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from engine.retain.draft import StoredTurn
from engine.retain.extract import cues
from engine.values import Role

Form = Literal["prose", "heading", "item", "row", "code"]

LONGEST_SENTENCE = 1000  # characters: more is a paste, and only its start is read
_MOST_HEARD = 16  # sentences

_BULLET = re.compile(r"\s*(?:[-*+•]\s+(?:\[[ x]\]\s+)?|・|\d\d?[.)]\s+)")
_HEADING = re.compile(r"\s*(?:#{1,6}\s|\*\*[^*\n]+\*\*:?\s*\n)")
_MARKUP = re.compile(
    r"^\s*#{1,6}\s+|^\s*[-*+•]\s+(?:\[[ x]\]\s+)?|(?<![\w*])\*\*(?=\S)|(?<=\S)\*\*(?![A-Za-z0-9*])|\\$"
)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
# Pasted output: a prompt, a quotation, a diff, a log line, markup or a line of a program.
_PASTED = re.compile(
    r"(?: {4}|\t)(?!\s*(?:[-*]|\d+\.) )|\s*(?:[$>❯<{}@]\s|[<{}]|[+-]{3}|[+-](?![ \d])|@@|[_=─-]{4}|diff --git"
    r"|\w+=\S+ \w+=|\d{4}[-/]\d\d[-/]\d\d[ T]\d|(?:fatal|error|warning|remote|hint): |File \"|E {3}"
    r"|[│├└┌╭╰]|::[\w-]+\{|Traceback |[\w.]+(?:Error|Exception): |\S+\.\w+:\d+|/\S+: |FAIL(?:ED)? "
    r"|exit (?:status|code) \d|(?:stdout|stderr):"
    r"|[a-z][\w./-]*(?: [\w./:=-]+){0,3} --?[A-Za-z][\w-]*(?:[ =]\S+)? (?:--?[A-Za-z]|\S*/))"
)
_SPEAKER = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)?: ")


@dataclass(frozen=True, slots=True, eq=False)
class Sentence:
    turn: int
    role: Role
    number: int
    raw: str
    text: str  # on one line, without Markdown's marks
    form: Form
    line: int
    paragraph: int


@dataclass
class Exchange:
    """A user's turn and the agent's turns that follow it."""

    via: str = "said"
    said: list[Sentence] = field(default_factory=list)
    replies: list[list[Sentence]] = field(default_factory=list)

    @property
    def last_reply(self) -> list[Sentence]:
        return self.replies[-1] if self.replies else []

    @property
    def first_reply(self) -> list[Sentence]:
        return self.replies[0] if self.replies else []

    @cached_property
    def heard(self) -> list[Sentence]:
        """What the user typed as their own words. People say what they want before or after a long paste."""
        said = spoken(self.said) if self.via in ("said", "rejection") else []
        return said if len(said) <= _MOST_HEARD else said[: _MOST_HEARD // 2] + said[-_MOST_HEARD // 2 :]

    @cached_property
    def parts(self) -> list[list[Sentence]]:
        """The user's turn, subject by subject. Only the first, which may be empty, replies to the agent."""
        return list(subjects(self.heard))

    @cached_property
    def confirmation(self) -> list[Sentence]:
        """Where the agent says what it made of the user's turn."""
        return [each for each in spoken(self.first_reply)[:2] if each.paragraph == 0]


def read_turn(index: int, turn: StoredTurn) -> list[Sentence]:
    """Leaves out erased and blank sentences."""
    sentences, line, paragraph = [], 0, 0
    form: Form | None = None
    pasting = False
    for number, raw in enumerate(turn.sentences):
        if not form:
            form = "code" if pasting else _form(raw)
            # What a user pastes without a fence runs on to the next blank line.
            pasting = form == "code" and turn.role == "user" and not raw.lstrip().startswith(("```", ">"))
        if words := raw.strip():
            if form != "code":
                words = _LINK.sub(r"\1", _MARKUP.sub("", words))
            if words := " ".join(words.split()):
                words = words if len(words) <= LONGEST_SENTENCE else f"{words[:LONGEST_SENTENCE]}…"
                sentences.append(Sentence(index, turn.role, number, raw, words, form, line, paragraph))
        breaks = raw.count("\n", len(raw.rstrip()))
        if breaks or not raw:
            line, paragraph, form = line + 1, paragraph + (breaks > 1), None
            pasting = pasting and breaks < 2
    return sentences


def _form(opening: str) -> Form:
    if opening.lstrip().startswith("```") or _PASTED.match(opening):
        return "code"
    if opening.lstrip().startswith("|"):
        return "row"
    if _HEADING.match(opening):
        return "heading"
    return "item" if _BULLET.match(opening) else "prose"


def read_exchanges(turns: Sequence[StoredTurn], sentences: Sequence[list[Sentence]]) -> list[Exchange]:
    exchanges = [Exchange()]
    for turn, said in zip(turns, sentences, strict=True):
        if turn.role == "user":
            exchanges.append(Exchange(turn.via, said))
        elif said:
            exchanges[-1].replies.append(said)
    return exchanges


def spoken(sentences: Sequence[Sentence]) -> list[Sentence]:
    return [sentence for sentence in sentences if sentence.form in ("prose", "item")]


def subjects(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """Cuts a turn wherever the speaker announces another subject. The first part is empty if they open with one."""
    part: list[Sentence] = []
    for sentence in sentences:
        if cues.SHIFT.match(sentence.text):
            yield part
            part = []
        part.append(sentence)
    yield part


def names_speaker(sentences: Sequence[Sentence]) -> bool:
    return bool(sentences and _SPEAKER.match(sentences[0].raw))

"""One user's turn with what surrounds it, and what each sentence there does."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.retain.extract import cues
from engine.retain.extract.layout import Exchange, Sentence, names_speaker, spoken, subjects
from engine.retain.extract.options import Option, find_options
from engine.retain.extract.reader import Acts, Reader, log_odds
from engine.retain.extract.wording import content_words

MAX_USER_SENTENCES = 16
_MAX_AGENT_SENTENCES = 10
_MAX_OPTION_SENTENCES = 80
_ECHO_SENTENCES = 3
_USUAL_SENTENCES = 6


def heard(exchange: Exchange) -> list[Sentence]:
    """What the user typed as their own words. People say what they want before or after a long paste."""
    said = spoken(exchange.said) if exchange.via in ("said", "rejection") else []
    half = MAX_USER_SENTENCES // 2
    return said if len(said) <= MAX_USER_SENTENCES else said[:half] + said[-half:]


def confirmation(exchange: Exchange) -> list[Sentence]:
    """Where the agent says what it made of the user's turn."""
    return [each for each in spoken(exchange.first_reply)[:2] if each.paragraph == 0]


def words_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset().union(*(content_words(each.text) for each in sentences))


@dataclass
class Scene:
    earlier: Exchange
    before: Exchange
    now: Exchange
    after: Exchange
    reader: Reader

    def acts(self, sentence: Sentence, closely: bool = True) -> Acts:
        return self.reader.acts(sentence.role, sentence.text, closely)

    def does(self, sentence: Sentence, *labels: str) -> float:
        """How likely it is to be one of these. The agent says far more than the user, and is only skimmed."""
        acts = self.acts(sentence, closely=sentence.role == "user")
        return sum(acts[label] for label in labels)

    def any_does(self, sentences: Iterable[Sentence], *labels: str) -> float:
        return max((self.does(each, *labels) for each in sentences), default=0.0)

    @property
    def is_relayed(self) -> bool:
        """Both sides carry a speaker's name, as in the record of a talk between people. Nobody instructs an agent."""
        return names_speaker(self.now.said) and names_speaker(self.now.first_reply or self.before.last_reply)

    @cached_property
    def said(self) -> list[Sentence]:
        return heard(self.now)

    @cached_property
    def parts(self) -> list[list[Sentence]]:
        """The user's turn, subject by subject. Only the first, which may be empty, replies to the agent."""
        return list(subjects(self.said))

    def part_with(self, sentence: Sentence) -> Sequence[Sentence]:
        return next(part for part in self.parts if sentence in part)

    @cached_property
    def prompt(self) -> list[Sentence]:
        """The end of the agent's turn, which the user is replying to."""
        return spoken(self.before.last_reply)[-_MAX_AGENT_SENTENCES:]

    @property
    def long_talk(self) -> float:
        """The more the agent said, the less likely the user is replying to any one thing in it."""
        return math.log(max(len(self.before.last_reply) / _USUAL_SENTENCES, 1))

    @cached_property
    def echo(self) -> list[Sentence]:
        """The start of the agent's reply, which tends to restate a decision in the project's own terms."""
        return [each for each in spoken(self.now.first_reply) if content_words(each.text)][:_ECHO_SENTENCES]

    @cached_property
    def confirmed(self) -> float:
        """The log odds that the agent's reply reports a decision carried out, and not a chore, a fix or an answer."""
        opening = confirmation(self.now)
        return sum(log_odds(self.reader.acts("reply", each.text, closely=False)["confirms"]) for each in opening)

    @cached_property
    def options(self) -> list[Option]:
        return find_options(self.before.last_reply[-_MAX_OPTION_SENTENCES:])

    @cached_property
    def question(self) -> Sentence | None:
        return next((each for each in self.prompt[:-3:-1] if cues.ASKING.search(each.text)), None)

    @cached_property
    def invitation(self) -> dict[str, float]:
        """What kind of reply the agent's turn calls for."""
        asked = self.question
        return {
            "asked": self.does(asked, "question") if asked else 0,
            "asked leave": self.does(asked, "offer") if asked else 0,
            "proposed": self.any_does(self.prompt, "proposal"),
            "diagnosed": self.any_does(self.prompt, "cause", "observation"),
            "reported": self.does(self.prompt[-1], "report") if self.prompt else 0,
            "unprompted": not self.prompt,
        }

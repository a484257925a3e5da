"""One user's turn with what surrounds it, and what each sentence there does."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.retain.extract import cues
from engine.retain.extract.layout import Exchange, Sentence, names_speaker, spoken
from engine.retain.extract.options import Option, find_options
from engine.retain.extract.reader import Acts, Evidence, Reader, log_odds
from engine.retain.extract.wording import content_words

_MAX_AGENT_SENTENCES = 10
_MAX_OPTION_SENTENCES = 80
_ECHO_SENTENCES = 3
_USUAL_BYTES = 700


def words_of(sentences: Iterable[Sentence]) -> frozenset[str]:
    return frozenset().union(*(content_words(each.text) for each in sentences))


def _size(reply: Iterable[Sentence]) -> int:
    return sum(len(each.text.encode()) for each in reply if each.form != "code")


@dataclass
class Scene:
    earlier: Exchange
    before: Exchange
    now: Exchange
    after: Exchange
    reader: Reader

    def acts(self, sentence: Sentence) -> Acts:
        return self.reader.acts(sentence.role, sentence.text)

    def does(self, sentence: Sentence, *labels: str) -> float:
        """How likely it is to be one of these."""
        return sum(map(self.acts(sentence).__getitem__, labels))

    def any_does(self, sentences: Iterable[Sentence], *labels: str) -> float:
        return max([self.does(each, *labels) for each in sentences], default=0.0)

    def confirms(self, exchange: Exchange) -> float:
        """The log odds that the agent's reply reports a decision carried out, and not a chore, a fix or an answer."""
        return sum(log_odds(self.reader.acts("reply", each.text)["confirms"]) for each in exchange.confirmation)

    @property
    def is_relayed(self) -> bool:
        """Both sides carry a speaker's name, as in the record of a talk between people. Nobody instructs an agent."""
        return names_speaker(self.now.said) and names_speaker(self.now.first_reply or self.before.last_reply)

    @property
    def said(self) -> list[Sentence]:
        return self.now.heard

    @property
    def parts(self) -> list[list[Sentence]]:
        return self.now.parts

    def part_with(self, sentence: Sentence) -> Sequence[Sentence]:
        return next(part for part in self.parts if sentence in part)

    @cached_property
    def prompt(self) -> list[Sentence]:
        """The end of the agent's turn, which the user is replying to."""
        return spoken(self.before.last_reply)[-_MAX_AGENT_SENTENCES:]

    @cached_property
    def prompt_words(self) -> frozenset[str]:
        return words_of(self.prompt)

    @cached_property
    def long_talk(self) -> float:
        """The more the agent said, the less likely the user is replying to any one thing in it."""
        return math.log(max(_size(self.before.last_reply) / _USUAL_BYTES, 1))

    @cached_property
    def is_busy(self) -> bool:
        """In the thick of work every turn shares words with the next, so that the agent's echo proves little."""
        replies = [*self.before.replies, *self.now.replies]
        return len(replies) > 2 or any(_size(each) > _USUAL_BYTES * 2 / 3 for each in replies)

    @cached_property
    def echo(self) -> list[Sentence]:
        """The start of the agent's reply, which tends to restate a decision in the project's own terms."""
        return [each for each in spoken(self.now.first_reply)[: 2 * _ECHO_SENTENCES] if content_words(each.text)][
            :_ECHO_SENTENCES
        ]

    @cached_property
    def echo_words(self) -> frozenset[str]:
        return words_of(each for each in self.echo if each.paragraph == self.echo[0].paragraph)

    @cached_property
    def confirmed(self) -> float:
        return self.confirms(self.now)

    @cached_property
    def options(self) -> list[Option]:
        return find_options(self.before.last_reply[-_MAX_OPTION_SENTENCES:])

    @cached_property
    def question(self) -> Sentence | None:
        return next((each for each in self.prompt[:-3:-1] if cues.ASKING.search(each.text)), None)

    @cached_property
    def invitation(self) -> Evidence:
        """What kind of reply the agent's turn calls for."""
        asked = self.question
        return {
            "asked": self.does(asked, "question") if asked else 0,
            "asked leave": self.does(asked, "offer") if asked else 0,
            "proposed": self.any_does(self.prompt, "proposal"),
            "diagnosed": self.any_does(self.prompt, "cause", "observation"),
            "reported": self.does(self.prompt[-1], "report") if self.prompt else 0,
            "listed": bool(self.options) and not self.long_talk,
            "unprompted": not self.prompt,
            # The agent answered without acting, so the user's last matter is still open.
            "left open": 1 - self.any_does(self.prompt, "report") if self.prompt else 0,
            "had confirmed": self.confirms(self.before) / 3,
        }

    @cached_property
    def outcome(self) -> Evidence:
        """What the agent made of the user's turn."""
        return {
            "confirmed": self.confirmed,
            "reply reports": self.any_does(self.echo[:2], "report"),
            "reply diagnoses": self.any_does(self.echo, "cause", "observation"),
            "reply proposes": self.any_does(self.echo[:2], "proposal", "question"),
            "long talk": self.long_talk,
        }

"""One user's turn with what surrounds it, and what each sentence there does."""

from dataclasses import dataclass
from functools import cached_property

from engine.retain.extract import cues
from engine.retain.extract.classifier import Classifier
from engine.retain.extract.layout import Exchange, Sentence, names_speaker, spoken, subjects
from engine.retain.extract.options import Option, find_options

MAX_USER_SENTENCES = 16
_MAX_AGENT_SENTENCES = 12
_MAX_OPTION_SENTENCES = 80


def heard(exchange: Exchange) -> list[Sentence]:
    """What the user typed as their own words. People say what they want before or after a long paste."""
    said = spoken(exchange.said) if exchange.via in ("said", "rejection") else []
    half = MAX_USER_SENTENCES // 2
    return said if len(said) <= MAX_USER_SENTENCES else said[:half] + said[-half:]


@dataclass
class Scene:
    earlier: Exchange
    before: Exchange
    now: Exchange
    after: Exchange
    user: Classifier
    agent: Classifier

    def by_user(self, sentence: Sentence, *labels: str) -> float:
        acts = self.user(sentence.text)
        return sum(acts[label] for label in labels)

    def by_agent(self, sentence: Sentence, *labels: str) -> float:
        acts = self.agent(sentence.text)
        return sum(acts[label] for label in labels)

    @property
    def is_relayed(self) -> bool:
        """Both sides carry a speaker's name, as in the record of a talk between people. Nobody instructs an agent."""
        return names_speaker(self.now.said) and names_speaker(self.now.first_reply or self.before.last_reply)

    @cached_property
    def _agent_subjects(self) -> list[list[Sentence]]:
        return list(subjects(spoken(self.before.last_reply)))

    @property
    def agent_changed_subject(self) -> bool:
        return len(self._agent_subjects) > 1

    @cached_property
    def prompt(self) -> list[Sentence]:
        """The end of the agent's turn, which the user is replying to."""
        sentences = self._agent_subjects[-1][-_MAX_AGENT_SENTENCES:]
        self.agent.prepare(sentence.text for sentence in sentences)
        return sentences

    @cached_property
    def options(self) -> list[Option]:
        return find_options(self.before.last_reply[-_MAX_OPTION_SENTENCES:])

    @cached_property
    def question(self) -> Sentence | None:
        """What the agent asked, unless it only asked for leave to go on."""
        asked = [each for each in self.prompt[-2:] if cues.ASKING.search(each.text)]
        return next((each for each in asked if self.by_agent(each, "question", "proposal") > 0.5), None)

    @cached_property
    def proposals(self) -> list[Sentence]:
        return [each for each in self.prompt if self.by_agent(each, "proposal") > 0.35]

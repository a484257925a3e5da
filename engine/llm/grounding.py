"""Holds a model's proposal against the turns that it cites, and finds the very sentences that it rests on."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from engine.dates import local_day
from engine.llm.passages import Passage
from engine.llm.proposals import Proposal
from engine.retain.draft import Draft, Span
from engine.retain.entities import MAX_ENTITIES, entity_key, find_entities
from engine.retain.sentences import split_sentences
from engine.terms import terms
from engine.text import fold

# Shares of a fact's words. Below these the model made it up, translated it, or cited the wrong turns.
_IN_PASSAGE = 0.5
_IN_CITED = 0.3
_USERS_OWN = 0.5
_MOST_SENTENCES = 4
_ASSENT = re.compile(
    r"\b(?:y(?:es|eah?|ep|up)|ok(?:ay)?|sure|fine|agreed?|good|great|lgtm|go (?:ahead|with|for)|do (?:it|that)"
    r"|let['’]?s|option|first|second|third|former|latter)\b|^\W*[a-d1-4](?:\W|で|$)"
    r"|はい|うん|了解|お願い|おねがい|それで|でいい|でいこ|で行|にし(?:て|よう|ます)|そうし|採用|進めて|okで"
)
_QUESTION = re.compile(r"\w\?(?:\s|$)|？")
_REFUSAL = re.compile(
    r"^\W*(?:no|nope|nah|forget|don['’]?t|wait|stop|いや|いいえ|違|ちが|待って|やめ|だめ|ダメ)(?![a-z])"
)


class Grounds:
    def __init__(self, passage: Passage) -> None:
        self._passage = passage
        self._sentences = [[set(terms(each)) for each in turn.sentences] for turn in passage.turns]
        self._terms = [set[str]().union(*sentences) for sentences in self._sentences]
        self._all_terms = set[str]().union(*self._terms)
        self._text = fold(" ".join("".join(turn.sentences) for turn in passage.turns))

    def draft(self, proposal: Proposal) -> Draft | None:
        claim = set(terms(proposal.text))
        cited = [index for index in proposal.turns if any(self._passage.turns[index].sentences)]
        new = [index for index in cited if index >= self._passage.lead_in]
        supported = set[str]().union(*(self._terms[index] for index in cited))
        if not new or _share(claim, self._all_terms) < _IN_PASSAGE or _share(claim, supported) < _IN_CITED:
            return None
        if _QUESTION.search(proposal.text) or len(split_sentences(proposal.text)) > 2:
            return None  # a small model copies a turn out where it finds nothing to say
        kind = proposal.kind
        if kind in ("decision", "rule"):
            # Only what the user said, or answered, can be a decision.
            answered = [index for index in new if self._is_users(index) and self._may_settle(index, claim, cited)]
            kind, new = (kind, answered) if answered else ("note", new)
        main = max(new, key=lambda index: (len(claim & self._terms[index]), index))
        opening = self._cover(claim, [main])[:1] or [Span(main, self._first_sentence(main))]
        spans = [*opening, *self._cover(claim - self._sentences[main][opening[0].sentence], cited, least=2)]
        why = set(terms(proposal.reason))
        sources = self._cover(why - claim, range(len(self._terms)))[:2]
        given = set[str]().union(*(self._sentences[each.turn][each.sentence] for each in sources))
        # Over a whole passage nearly any reason finds its words, so it must find them in a sentence or two.
        if reason := proposal.reason if _share(why - claim, given) >= _IN_PASSAGE else None:
            spans += [Span(each.turn, each.sentence, is_reason=True) for each in sources if each not in spans]
        turn = self._passage.turns[main]
        relations = [each for each in proposal.relations if self._is_named(each[0]) and self._is_named(each[2])]
        names = [*filter(self._is_named, proposal.entities), *(end for each in relations for end in each[::2])]
        entities = {
            entity_key(name): name for name in [*find_entities(f"{proposal.text} {reason or ''}"), *names][::-1]
        }
        return Draft(
            kind,
            _dated(proposal, {local_day(each.said_at) for each in self._passage.turns}),
            turn.role,
            tuple(spans),
            reason,
            ". ".join(" ".join(each) for each in relations),
            tuple(entities.values())[::-1][:MAX_ENTITIES],
        )

    def _is_users(self, index: int) -> bool:
        return bool(self._passage.turns[index].role == "user")

    def _may_settle(self, index: int, claim: set[str], cited: Sequence[int]) -> bool:
        """The user said it, or the agent did and this turn agrees. Small models cite a refusal just as readily."""
        said = fold("".join(self._passage.turns[index].sentences))
        if _share(claim, self._terms[index]) >= _USERS_OWN:
            return True
        if _REFUSAL.search(said) or not (_ASSENT.search(said) or self._passage.turns[index].via in ("answer", "plan")):
            return False
        before = [each for each in cited if each < index and not any(map(self._is_users, range(each, index)))]
        return _share(claim, self._terms[index].union(*(self._terms[each] for each in before))) >= _IN_CITED

    def _is_named(self, name: str) -> bool:
        return 1 < len(name) <= 60 and bool(entity_key(name)) and fold(name) in self._text and "REDACTED" not in name

    def _first_sentence(self, index: int) -> int:
        return next(place for place, sentence in enumerate(self._passage.turns[index].sentences) if sentence)

    def _cover(self, wanted: set[str], turns: Sequence[int], least: int = 1) -> list[Span]:
        """The few sentences that hold most of these words. After the first, one shared word is chance."""
        sentences = {Span(turn, at): held for turn in turns for at, held in enumerate(self._sentences[turn])}
        chosen: list[Span] = []
        while sentences and len(chosen) < _MOST_SENTENCES:
            shared = {span: len(held & wanted) for span, held in sentences.items()}
            best = max(shared, key=shared.__getitem__)
            if shared[best] < (2 if chosen else least):
                break
            chosen.append(best)
            wanted = wanted - sentences[best]
        return chosen


def _share(words: set[str], held: set[str]) -> float:
    return len(words & held) / max(len(words), 1)


def _dated(proposal: Proposal, said_on: set[str]) -> str:
    with suppress(ValueError):
        if (day := date.fromisoformat(proposal.when).isoformat()) not in said_on and day not in proposal.text:
            return f"{proposal.text} ({day})"
    return proposal.text

"""Screens everything in an archive, before any of it is stored or sent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from engine.archive.contents import Contents, KeptConversation, KeptFact
from engine.defense.detect.literals import is_made_up
from engine.defense.detect.match import SEPARATOR, Match, as_bytes
from engine.defense.knowledge import Knowledge
from engine.defense.redaction import outside_markers, redacted
from engine.progress import Progress
from engine.retain.draft import REACH


@dataclass
class Cleaned:
    redacted: dict[str, list[str]] = field(default_factory=dict)  # the rules that acted, by turn
    blocked: dict[str, list[str]] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)


class Cleaning:
    """Changes the contents in place. Every sentence keeps its place, since facts cite them by index."""

    def __init__(self, knowledge: Knowledge, bank_id: int | None) -> None:
        self._knowledge = knowledge
        self._bank_id = bank_id
        self._detected: dict[bytes, list[Match]] = {}
        self._result = Cleaned()

    def run(self, contents: Contents, progress: Progress) -> Cleaned:
        total = len(contents.conversations)
        # Every value is learned first, since a bare copy may come before the text that gives it away.
        for done, conversation in enumerate(contents.conversations):
            progress("Screening", done, total)
            for text in set(map(as_bytes, _texts(conversation))):
                if found := self._knowledge.detect(text, self._bank_id):
                    self._detected[text] = found
        for conversation in contents.conversations:
            texts = list(map(as_bytes, _texts(conversation)))
            if any(text in self._detected for text in texts) or self._knowledge.copies(SEPARATOR.join(texts)):
                self._clean(conversation)
        return self._result

    def _clean(self, conversation: KeptConversation) -> None:
        said = [(turn, self._find("".join(turn.sentences))) for turn in conversation.turns]
        lost = {match.value: match for _, matches in said for match in matches if match.value}
        # A server's model retells a password in words that no rule knows.
        passwords = [match for value, match in lost.items() if is_made_up(value)]
        conversation.session = self._text(conversation.session)
        for turn, matches in said:
            turn.paths = [self._text(path) for path in turn.paths]
            if matches := matches + _retold("".join(turn.sentences), passwords):
                blocked = self._blocks(matches)
                turn.sentences = [] if blocked else redacted(list(map(as_bytes, turn.sentences)), matches)
                noted = self._result.blocked if blocked else self._result.redacted
                noted[turn.uuid] = sorted({match.rule for match in matches})
        touched = {turn.exchange + step for turn, found in said if found for step in range(-REACH, REACH + 1)}
        near = {turn.uuid for turn in conversation.turns if turn.exchange in touched}
        conversation.facts = [
            fact for fact in conversation.facts if self._clean_fact(fact, passwords, lost, fact.turn in near)
        ]

    def _clean_fact(self, fact: KeptFact, passwords: list[Match], lost: Iterable[bytes], near: bool) -> bool:
        """Whether it is kept."""
        found = [*self._find(fact.text), *self._find(fact.reason or "")]
        if self._blocks(found) or fact.turn in self._result.blocked:
            return False
        fact.text = self._text(fact.text, passwords)
        fact.reason = fact.reason and self._text(fact.reason, passwords)
        # Context and entities are cut from the text around, so they may hold a piece of a value that no rule knows.
        fact.context = "" if near or found else self._text(fact.context, passwords)
        values = b"\n".join([*lost, *(match.value for match in found)]).decode(errors="replace").lower()
        shown = f"{fact.text} {fact.reason}".lower()
        fact.entities = [
            name
            for name in fact.entities
            if self._text(name, passwords) == name and (name.lower() in shown or name.lower() not in values)
        ]
        return True

    def _text(self, text: str, passwords: Iterable[Match] = ()) -> str:
        matches = self._find(text) + _retold(text, passwords)
        return redacted([as_bytes(text)], matches)[0] if matches else text

    def _find(self, text: str) -> list[Match]:
        encoded, knowledge = as_bytes(text), self._knowledge
        found = knowledge.with_copies(encoded, self._detected.get(encoded, []))
        matches = [match for match in found if knowledge.action(match, self._bank_id) != "off"]
        self._result.secrets.update(match.secret_id for match in matches)
        return matches

    def _blocks(self, matches: list[Match]) -> bool:
        return any(self._knowledge.action(match, self._bank_id) == "block" for match in matches)


def _texts(conversation: KeptConversation) -> Iterator[str]:
    yield conversation.session
    for turn in conversation.turns:
        yield from ("".join(turn.sentences), *turn.paths)
    for fact in conversation.facts:
        yield from (fact.text, fact.reason or "", fact.context, *fact.entities)


def _retold(text: str, passwords: Iterable[Match]) -> list[Match]:
    encoded, found = as_bytes(text), []
    for password in passwords:
        end = 0
        while (start := encoded.find(password.value, end)) >= 0:
            found.append(password.moved((start, end := start + len(password.value))))
    return outside_markers(encoded, found)

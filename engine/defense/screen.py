"""The gate that all text passes before it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from engine.defense.catalog import rule_named
from engine.defense.detect.match import Match, as_bytes
from engine.defense.knowledge import Knowledge
from engine.defense.policies import edition
from engine.defense.redaction import redacted, without_private
from engine.defense.stored import erase_new_copies
from engine.store.database import Database


@dataclass(frozen=True, slots=True)
class Screened:
    text: str  # empty when blocked
    blocked: bool
    rules: tuple[str, ...]


class Screen:
    """Use it outside any write transaction."""

    def __init__(self, database: Database, bank_id: int) -> None:
        self._database = database
        self._bank_id = bank_id
        self._knowledge = Knowledge(database)

    def __call__(self, text: str) -> Screened:
        return self.many([text])[0]

    def many(self, texts: Sequence[str]) -> list[Screened]:
        """A value found in one text is also taken out of the others."""
        self._refresh()
        knowledge = self._knowledge
        public = [without_private(text) for text in texts]
        for text, kept in zip(texts, public, strict=True):
            if len(kept) < len(text):
                knowledge.detect(as_bytes(text), self._bank_id)  # the agent may repeat a secret without the tags
        encoded = [as_bytes(text) for text in public]
        detected = [knowledge.detect(text, self._bank_id) for text in encoded]
        return [self._screened(*each) for each in zip(public, encoded, detected, strict=True)]

    def save(self) -> None:
        """Remembers the values that were met, and erases their bare copies from what is already stored."""
        if self._knowledge.has_news:
            with self._database.writing() as connection:
                current = self.is_current(connection)
                self._knowledge.save(connection)
                if current:
                    self._knowledge.edition = edition(connection)
            erase_new_copies(self._database)

    def is_current(self, connection: Connection) -> bool:
        """Whether what it last screened would come out the same now."""
        return edition(connection) == self._knowledge.edition

    def certain_kinds(self, prompt: str) -> list[str]:
        """The titles of the rules that are sure of a secret in this text, unless they are off. It stores nothing."""
        self._refresh()
        text, knowledge = as_bytes(prompt), self._knowledge
        matches = knowledge.find(text, self._bank_id)
        sure = (match for match in matches if match.certain or knowledge.secrets[match.secret_id].certain)
        return sorted(
            {rule_named(match.rule).title for match in sure if knowledge.action(match, self._bank_id) != "off"}
        )

    def _screened(self, text: str, encoded: bytes, detected: list[Match]) -> Screened:
        matches = self._knowledge.with_copies(encoded, detected)
        acted_on = [(match, self._knowledge.action(match, self._bank_id)) for match in matches]
        if blocking := {match.rule for match, action in acted_on if action == "block"}:
            return Screened("", True, tuple(sorted(blocking)))
        if taken := [match for match, action in acted_on if action == "redact"]:
            return Screened(redacted([encoded], taken)[0], False, tuple(sorted({match.rule for match in taken})))
        return Screened(text, False, ())

    def _refresh(self) -> None:
        """A toggle or a purge in another process holds for the very next text."""
        with self._database.reading() as connection:
            current = self.is_current(connection)
        if not current:
            self._knowledge = Knowledge(self._database, carried_from=self._knowledge)

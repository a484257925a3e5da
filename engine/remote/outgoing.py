"""Screens what the user types, before it goes to a server. The detectors load on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

from engine.archive.spelling import with_reason
from engine.errors import InvalidInputError
from engine.sources.turn import MAX_TURN_CHARACTERS
from engine.store.database import Database
from engine.text import encodable
from engine.values import MAX_QUERY_CHARACTERS

if TYPE_CHECKING:
    from engine.defense.screen import Screen

NO_BANK = 0  # no local bank has this id, so the default rules hold
_QUESTION_CHARACTERS = 1500  # the server reads 500 tokens


class Outgoing:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.bank_id = NO_BANK  # whose rules screen the text; set it before the first use

    def question(self, text: str) -> str:
        if len(text) > MAX_QUERY_CHARACTERS:
            raise InvalidInputError(f"a query holds at most {MAX_QUERY_CHARACTERS:,} characters")
        return self._screened(text)[:_QUESTION_CHARACTERS] if text.strip() else ""

    def is_clean(self, text: str) -> bool:
        return not text or self._screen(text := encodable(text)).text == text

    def fact(self, text: str, reason: str | None = None) -> str:
        from engine.curate.manual import screened_fields

        return with_reason(**screened_fields(self._screen, text, reason or ""))

    def document(self, text: str) -> str:
        if not text.strip() or len(text) > MAX_TURN_CHARACTERS:
            raise InvalidInputError(f"a document must have 1 to {MAX_TURN_CHARACTERS:,} characters")
        return self._screened(text)

    def _screened(self, text: str) -> str:
        result = self._screen(encodable(text).replace("\r\n", "\n"))
        if result.blocked:
            raise InvalidInputError(f"Memory Defense blocks this text ({', '.join(result.rules)}); it was not sent")
        return result.text.strip()

    @cached_property
    def _screen(self) -> "Screen":
        from engine.defense.screen import Screen

        return Screen(self._database, self.bank_id)

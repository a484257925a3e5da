"""All that a bank's turns say, as one text in which to look for a word."""

from functools import cached_property

from sqlalchemy import Connection, text

# SQLite joins them, since fetching 50,000 rows takes several times as long. JSON escapes both of the marks.
_JOINED = text("""
    SELECT CAST(group_concat(sentences || char(1) || id || char(2), '') AS BLOB) FROM turn WHERE bank_id = :id
""")


class Corpus:
    def __init__(self, connection: Connection, bank_id: int) -> None:
        self._text: bytes = (connection.scalar(_JOINED, {"id": bank_id}) or b"").lower()

    def holding(self, word: str, most: int) -> list[int]:
        """The ids of turns that hold this lower-cased word, even within another."""
        sought = word.encode()
        corpus = self._text if sought.upper() == word.upper().encode() else self._wholly_lowered
        turn_ids: list[int] = []
        end = 0
        while len(turn_ids) < most and (found := corpus.find(sought, end)) >= 0:
            end = corpus.index(b"\2", found)
            if (mark := corpus.find(b"\1", found, end)) >= 0:  # or else it was found in the id
                turn_ids.append(int(corpus[mark + 1 : end]))
        return turn_ids

    @cached_property
    def _wholly_lowered(self) -> bytes:
        """For the rare word with a cased letter beyond ASCII."""
        return self._text.decode().lower().encode()

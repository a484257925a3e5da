"""Runs our detectors over all that a server's bank holds. Nothing of it is written to disk."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

from engine.defense.detect import private_keys
from engine.defense.detect.match import SEPARATOR, Match, as_bytes
from engine.defense.knowledge import Knowledge
from engine.defense.purge.needles import Needles
from engine.defense.redaction import outside_markers, redacted
from engine.progress import Progress
from engine.remote.bank import RemoteBank
from engine.remote.records import DOCUMENT, Reading, Record, Text

_CONTEXT_CHARACTERS = 90
# What ends a turn in a conversation's JSON. Read as part of its last sentence, the time would pass for a password.
_TURN_END = re.compile(rb'''(?<="), ?"timestamp": ?"[\d:.TZ+-]{10,40}"''')


class Copy(NamedTuple):
    record: Record
    text: bytes
    match: Match


def _encoded(text: Text) -> bytes:
    return as_bytes(text.label + text.words)


class Audit:
    """One reading of the bank, by every bank's patterns."""

    def __init__(self, bank: RemoteBank, knowledge: Knowledge, progress: Progress) -> None:
        reading = Reading(bank, progress)
        self.knowledge = knowledge
        self.records = list(reading.records())
        self.unread = reading.unread
        self._detected: dict[bytes, list[Match]] = {}
        # Every value is learned first, since a bare copy may come before the text that gives it away.
        for done, record in enumerate(sorted(self.records, key=lambda record: record.kind != DOCUMENT)):
            progress("Scanning for leaks", done, len(self.records))
            for text in map(_encoded, record.texts()):
                self._detect(text)

    def find(self, text: bytes) -> list[Match]:
        return self.knowledge.with_copies(text, self._detect(text))

    def copies(self, find: Callable[[bytes], list[Match]] | None = None) -> dict[str, list[Copy]]:
        """By secret, one for each text that holds it."""
        found: dict[str, list[Copy]] = defaultdict(list)
        for record in self.records:
            for text in map(_encoded, record.texts()):
                for match in {match.secret_id: match for match in reversed((find or self.find)(text))}.values():
                    found[match.secret_id].append(Copy(record, text, match))
        return dict(found)

    def masked(self, words: str) -> str:
        return redacted([text := as_bytes(words)], self.find(text))[0]

    def context(self, copy: Copy) -> str:
        text, match = copy.text, copy.match
        pieces = [text[: match.start], text[match.start : match.end], text[match.end :]]
        before, _, after = redacted(pieces, self.find(text))
        preview = self.knowledge.secrets[match.secret_id].preview
        return f"{before[-_CONTEXT_CHARACTERS:]}{preview}{after[:_CONTEXT_CHARACTERS]}".strip()

    def _detect(self, text: bytes) -> list[Match]:
        if text not in self._detected:
            spoken = _TURN_END.sub(lambda end: SEPARATOR.ljust(len(end[0])), text)
            self._detected[text] = list(map(self._as_whole, self.knowledge.detect(spoken, None)))
        return self._detected[text]

    def _as_whole(self, match: Match) -> Match:
        """A private key that the server cut into chunks is one finding: that of its document, which is read first."""
        lines = self.knowledge.copies(match.value) if match.rule == private_keys.RULE else []
        owners = Counter(line.secret_id for line in lines)
        return replace(match, secret_id=owners.most_common(1)[0][0]) if owners else match


class Quarry:
    """The values that one purge is after. A followed one is also found in pieces, as a server's chunks cut it."""

    def __init__(self, audit: Audit, secret_ids: Collection[str], values: Iterable[Match]) -> None:
        self.audit = audit
        self.secret_ids = list(secret_ids)
        self.values = list({match.value: match for match in values if match.value}.values())
        knowledge = audit.knowledge
        followed = [match for match in self.values if knowledge.secrets[match.secret_id].followed]
        self._needles = Needles(knowledge.hasher, followed)

    def find(self, text: bytes) -> list[Match]:
        whole = [match for match in self.audit.find(text) if match.secret_id in self.secret_ids]
        return whole + outside_markers(text, self._needles.find(text))

    def holders(self) -> list[Record]:
        return [r for r in self.audit.records if any(self.find(_encoded(text)) for text in r.texts())]

    def cleaned(self, text: Text) -> str:
        if not (matches := self.find(_encoded(text))):
            return text.words
        label, words = redacted([as_bytes(text.label), as_bytes(text.words)], matches)
        return words if label == text.label else f"[REDACTED:{matches[0].rule}]"

    def masked(self, words: str) -> str:
        return self.audit.masked(self.cleaned(Text("", words)))

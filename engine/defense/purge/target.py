"""What one purge is after, and how it recognises each value."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from itertools import islice

from sqlmodel import select

from engine.defense.detect import private_keys
from engine.defense.detect.escapes import through_escapes
from engine.defense.detect.match import Finder, Match
from engine.defense.findings import in_banks
from engine.defense.fingerprints import FingerprintIndex
from engine.defense.knowledge import Knowledge
from engine.defense.places import whole_matches
from engine.defense.purge.needles import Needles
from engine.defense.redaction import outside_markers
from engine.store.facts import among
from engine.store.leak_tables import PlaceRow

_KEY_COPIES_READ = 20  # one copy of a private key may be cut short


class Target:
    """A followed value is erased everywhere. A weak one is erased where its rule matched, in `banks`."""

    def __init__(
        self, knowledge: Knowledge, secret_ids: Collection[str], banks: Collection[int], typed: Match | None = None
    ) -> None:
        self.knowledge = knowledge
        self.secret_ids = list(secret_ids)
        self.banks = list(banks)
        self._ids = set(secret_ids)
        followed = {secret_id for secret_id in secret_ids if knowledge.secrets[secret_id].followed}
        self.follows = bool(followed)
        wanted = among(PlaceRow.secret_id, followed) | (among(PlaceRow.secret_id, secret_ids) & in_banks(banks))
        with knowledge.database.reading() as connection:
            places = connection.execute(select(PlaceRow).where(wanted)).all()
        self._paths = {place.path for place in places}
        by_secret = defaultdict(list)
        for place in places:
            by_secret[place.secret_id].append(place)
        values = [typed] if typed else []
        for secret_id in followed:
            copies = _KEY_COPIES_READ if knowledge.secrets[secret_id].rule == private_keys.RULE else 1
            values += islice(whole_matches(knowledge, secret_id, by_secret[secret_id], self.banks[0]), copies)
        self._needles = Needles(knowledge.hasher, values)
        self._index = FingerprintIndex(knowledge.hasher, knowledge.index.of(followed))
        unread = followed - {match.secret_id for match in values if match.rule != private_keys.RULE}
        self._unread = FingerprintIndex(knowledge.hasher, knowledge.index.of(unread))
        self._by_rule: dict[int | None, Finder] = {}

    def may_be_in(self, path: str) -> bool:
        return self.follows or path in self._paths

    def finder(self, path: str, bank_id: int | None) -> Finder:
        """The rules run too wherever a scan saw one of the values."""
        if path not in self._paths:
            return self._anywhere
        return self._by_rule.setdefault(bank_id, partial(self._with_rules, bank_id))

    def in_bytes(self, raw: bytes) -> list[Match]:
        """Followed values in bytes of any format. A fingerprint adds nothing where its value's needle finds nothing."""
        found = self._needles.find(raw)
        return found + (self._index if found else self._unread).copies(raw)

    def _anywhere(self, text: bytes) -> list[Match]:
        found = through_escapes(self.in_bytes, text)
        secrets = self.knowledge.secrets
        return outside_markers(text, [match.named(secrets[match.secret_id].rule) for match in found])

    def _with_rules(self, bank_id: int | None, text: bytes) -> list[Match]:
        return self._anywhere(text) + [
            each for each in self.knowledge.find(text, bank_id) if each.secret_id in self._ids
        ]

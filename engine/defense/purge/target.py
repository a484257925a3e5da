"""What one purge is after, and how it recognises each value."""

from collections import defaultdict
from collections.abc import Collection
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
            self.places = connection.execute(select(PlaceRow).where(wanted)).all()
        self.positions: dict[str, set[int]] = defaultdict(set)
        by_secret = defaultdict(list)
        for place in self.places:
            self.positions[place.path].add(place.position)
            by_secret[place.secret_id].append(place)
        values = [typed] if typed else []
        for secret_id in followed:
            copies = _KEY_COPIES_READ if knowledge.secrets[secret_id].rule == private_keys.RULE else 1
            values += islice(whole_matches(knowledge, secret_id, by_secret[secret_id], self.banks[0]), copies)
        self._needles = Needles(knowledge.hasher, values)
        self._index = FingerprintIndex(knowledge.hasher, knowledge.index.of(followed))

    def in_bytes(self, raw: bytes) -> list[Match]:
        """Followed values in bytes of any format."""
        return self._needles.find(raw) + self._index.copies(raw)

    def anywhere(self, text: bytes) -> list[Match]:
        found = through_escapes(self.in_bytes, text)
        secrets = self.knowledge.secrets
        return outside_markers(text, [match.named(secrets[match.secret_id].rule) for match in found])

    def with_rules(self, bank_id: int | None) -> Finder:
        def find(text: bytes) -> list[Match]:
            found = self.knowledge.find(text, bank_id)
            return self.anywhere(text) + [match for match in found if match.secret_id in self._ids]

        return find

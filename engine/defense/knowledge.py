"""What the database knows of policies and secrets, held in memory while text is searched."""

import time
from dataclasses import dataclass, replace

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, select

from engine.defense.catalog import signature
from engine.defense.detect import private_keys
from engine.defense.detect.detector import Detector
from engine.defense.detect.match import Match, distinct
from engine.defense.detect.randomness import masked
from engine.defense.fingerprints import Fingerprint, FingerprintIndex, Hasher, is_followed
from engine.defense.policies import PARDONS, announce_change, edition, load_policies
from engine.defense.policy import Policy
from engine.defense.redaction import outside_markers
from engine.defense.values import Action
from engine.store.database import Database
from engine.store.leak_tables import FingerprintRow, SecretRow
from engine.store.meta import read_meta


@dataclass(slots=True)
class Secret:
    rule: str
    preview: str
    certain: bool
    followed: bool
    harmless: bool = False
    purged: bool = False


class Knowledge:
    def __init__(self, database: Database, carried_from: "Knowledge | None" = None) -> None:
        self.database = database
        self.hasher = Hasher(database.key)
        self._unsaved: dict[str, list[Fingerprint]] = {}
        self._detectors: dict[int | None, Detector] = {}
        with database.reading() as connection:
            self.edition = edition(connection)
            self.pardons = read_meta(connection, PARDONS)
            self._policies = load_policies(connection)
            self.secrets = {
                row.id: Secret(row.rule, row.preview, row.certain, row.followed, row.harmless, bool(row.purged_at))
                for row in connection.execute(select(SecretRow)).all()
            }
            self._rows = connection.execute(select(FingerprintRow).order_by(col(FingerprintRow.serial))).all()
        self.serial: int = self._rows[-1].serial if self._rows else 0
        self.index = self.index_after(0)
        if carried_from:
            for secret_id, fingerprints in carried_from._unsaved.items():
                self.secrets.setdefault(secret_id, carried_from.secrets[secret_id])
                self._unsaved[secret_id] = [each for each in fingerprints if self.index.add(each)]

    def index_after(self, serial: int) -> FingerprintIndex:
        rows = (row for row in self._rows if row.serial > serial)
        return FingerprintIndex(
            self.hasher, (Fingerprint(row.digest, row.secret_id, row.anchor, row.length, row.rest) for row in rows)
        )

    def policy(self, bank_id: int | None) -> Policy:
        return self._policies.get(bank_id) or self._policies[None]

    def patterns(self, bank_id: int | None) -> dict[str, str]:
        """A file that belongs to no one bank is searched for every bank's patterns."""
        policies = self._policies.values() if bank_id is None else [self.policy(bank_id)]
        return {name: pattern for policy in policies for name, pattern in policy.patterns.items()}

    def rules(self, bank_id: int | None) -> str:
        """Differs whenever text that was scanned for this bank must be scanned again."""
        return self.database.digest(signature(), repr(sorted(self.patterns(bank_id).items())), self.pardons)

    def find(self, text: bytes, bank_id: int | None) -> list[Match]:
        return self.with_copies(text, self.detect(text, bank_id))

    def detect(self, text: bytes, bank_id: int | None) -> list[Match]:
        """What the rules find. Each value is learned, so that `copies` finds it from now on."""
        if bank_id not in self._detectors:
            self._detectors[bank_id] = Detector(self.database.home.cache, self.patterns(bank_id))
        return [self.learn(match) for match in self._detectors[bank_id].find(text)]

    def learn(self, match: Match, follow: bool = False) -> Match:
        secret_id = self.hasher.secret_id(match)
        if secret_id not in self.secrets:
            preview = "-----BEGIN ••••••" if match.rule == private_keys.RULE else masked(match.value)
            self.secrets[secret_id] = Secret(match.rule, preview, match.certain, False)
            self._unsaved[secret_id] = []
        secret = self.secrets[secret_id]
        # A key that was first seen cut short has more lines to learn.
        if match.rule == private_keys.RULE or (not secret.followed and (follow or is_followed(match))):
            secret.followed = True
            new = [each for each in self.hasher.fingerprints(match) if self.index.add(each)]
            self._unsaved.setdefault(secret_id, []).extend(new)
        return replace(match, secret_id=secret_id)

    def copies(self, text: bytes, index: FingerprintIndex | None = None) -> list[Match]:
        found = (self.index if index is None else index).find(text)
        return [match.named(self.secrets[match.secret_id].rule) for match in found]

    def with_copies(self, text: bytes, detected: list[Match], index: FingerprintIndex | None = None) -> list[Match]:
        """Without harmless values. A copy comes first where a rule saw only the same bytes, such as a cut-off key."""
        copies = self.copies(text, index)
        if not copies and not detected:
            return []
        spans = {(match.start, match.end): match for match in copies}
        detected = [
            replace(match, secret_id=same.secret_id)
            if (same := spans.get((match.start, match.end))) and same.value
            else match
            for match in detected
        ]
        own = {(match.start, match.end, match.secret_id) for match in detected}
        others = [match for match in copies if (match.start, match.end, match.secret_id) not in own]
        kept = {id(match) for match in distinct([*detected, *others], len(text))}
        found = detected + [match for match in others if id(match) in kept or self.secrets[match.secret_id].purged]
        return outside_markers(text, [match for match in found if not self.secrets[match.secret_id].harmless])

    def action(self, match: Match, bank_id: int | None) -> Action:
        action = self.policy(bank_id).action(match.rule)
        return "redact" if action == "off" and self.secrets[match.secret_id].purged else action

    @property
    def has_news(self) -> bool:
        return bool(self._unsaved)

    @property
    def follows_more(self) -> bool:
        return any(self._unsaved.values())

    def save(self, connection: Connection) -> None:
        now = time.time()
        for secret_id, fingerprints in self._unsaved.items():
            secret = self.secrets[secret_id]
            row = insert(SecretRow).values(
                id=secret_id,
                rule=secret.rule,
                preview=secret.preview,
                certain=secret.certain,
                followed=secret.followed,
                first_seen=now,
                last_seen=0,
            )
            connection.execute(row.on_conflict_do_update(set_={"followed": col(SecretRow.followed) | secret.followed}))
            if fingerprints:
                rows = [fingerprint._asdict() for fingerprint in fingerprints]
                connection.execute(insert(FingerprintRow).on_conflict_do_nothing(), rows)
        if self.follows_more:
            announce_change(connection)
        self._unsaved = {}

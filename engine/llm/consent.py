"""What the user has agreed may be sent from a bank for extraction, and to whom."""

import json
from dataclasses import asdict, dataclass

from sqlalchemy import Connection

from engine.store.meta import read_meta, write_meta

# About 50,000 tokens. New talk goes as it comes; more than this at once is a backlog, and is asked about again.
TRICKLE_BYTES = 175_000


@dataclass(frozen=True, slots=True)
class Consent:
    provider: str
    since: float  # earlier turns are never sent
    allowance: int  # the bytes of the approved backlog that are still to go


def load_consent(connection: Connection, bank_id: int) -> Consent | None:
    stored = read_meta(connection, f"llm consent:{bank_id}")
    return Consent(**json.loads(stored)) if stored else None


def save_consent(connection: Connection, bank_id: int, consent: Consent | None) -> None:
    write_meta(connection, f"llm consent:{bank_id}", json.dumps(asdict(consent)) if consent else "")

"""The tables of Memory Defense. None of them holds a secret, or the text around one."""

from sqlalchemy import JSON
from sqlmodel import Field, SQLModel

from engine.store.paths import PathText


class SecretRow(SQLModel, table=True):
    """One value, whichever banks it leaked into."""

    __tablename__ = "secret"

    id: str = Field(primary_key=True)  # a keyed hash of the value
    rule: str
    preview: str
    certain: bool
    followed: bool  # its bare copies count too
    first_seen: float
    last_seen: float
    seen: bool = False
    harmless: bool = False
    rotated_at: float | None = None
    purged_at: float | None = None


class FingerprintRow(SQLModel, table=True):
    """Recognises a followed value, its beginning, or one line of a private key."""

    __tablename__ = "fingerprint"
    __table_args__ = ({"sqlite_autoincrement": True},)

    serial: int = Field(primary_key=True)
    digest: str = Field(unique=True)
    secret_id: str = Field(foreign_key="secret.id")
    anchor: int
    length: int
    rest: int  # how much of the value can follow, when this is only its beginning
    swept: bool = Field(default=False, index=True)  # its copies have been erased from what was already stored


class PlaceRow(SQLModel, table=True):
    __tablename__ = "place"

    path: str = Field(primary_key=True, sa_type=PathText)
    position: int = Field(primary_key=True)  # where its record starts
    secret_id: str = Field(primary_key=True, foreign_key="secret.id", index=True)
    bank_id: int | None = Field(default=None, index=True)  # none when nothing ties it to one repository
    kind: str
    at: float


class ScannedRow(SQLModel, table=True):
    """A file, or a bank's memory, and how far it has been scanned."""

    __tablename__ = "scanned"

    path: str = Field(primary_key=True, sa_type=PathText)
    bank_id: int | None = Field(default=None, index=True)
    stamp: str
    offset: int
    seal: str
    rules: str  # the signature of the rules that all of it was scanned with
    serial: int  # the last fingerprint that all of it was searched for
    problem: str | None = None  # why some of it could not be scanned


class PurgeRow(SQLModel, table=True):
    """The journal of a purge that has not ended."""

    __tablename__ = "purge"

    id: int = Field(primary_key=True)
    secrets: list[str] = Field(sa_type=JSON)
    banks: list[int] = Field(sa_type=JSON)  # where weak values are erased
    erased: list[int] = Field(sa_type=JSON)  # the banks whose indexes must be compacted
    transcripts: bool
    files: list[dict[str, object]] = Field(sa_type=JSON)  # each with its offsets, and hashes of the bytes there

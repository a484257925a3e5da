"""The tables of memory itself. Times are seconds since the epoch."""

from sqlalchemy import JSON, Index, UniqueConstraint
from sqlmodel import Field, SQLModel

from engine.store.paths import PathText


class MetaRow(SQLModel, table=True):
    __tablename__ = "meta"

    name: str = Field(primary_key=True)
    value: str


class BankRow(SQLModel, table=True):
    __tablename__ = "bank"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(primary_key=True)
    name: str = Field(unique=True)
    followed: bool = False  # false for a repository that was only found on disk
    revision: int = 0  # rises with every change to the bank's facts
    erased_revision: int = 0  # the last change that took words away, after which indexes must compact
    indexed_revision: int = 0  # the last change that the lease holder finished indexing
    policy: str | None = None  # Memory Defense rules as JSON; none means the default policy


class MarkRow(SQLModel, table=True):
    """Something by which a repository is recognised."""

    __tablename__ = "mark"

    kind: str = Field(primary_key=True)  # folder, git (its common directory), root (commit) or remote (a keyed hash)
    value: str = Field(primary_key=True)
    bank_id: int = Field(foreign_key="bank.id", index=True)


class FileRow(SQLModel, table=True):
    """A transcript and how far it has been retained."""

    __tablename__ = "file"

    path: str = Field(primary_key=True, sa_type=PathText)
    bank_id: int = Field(foreign_key="bank.id", index=True)
    agent: str
    session: str
    offset: int = 0  # after the last whole line
    stamp: str = ""  # inode, size and change time when it was last read to its end
    seal: str = ""  # a keyed hash of the bytes before the offset, which shows that the file was replaced
    state: str = "{}"  # what its reader must remember between batches, as JSON
    damaged: int = 0
    unknown: int = 0


class ConversationRow(SQLModel, table=True):
    __tablename__ = "conversation"
    __table_args__ = (UniqueConstraint("bank_id", "agent", "session"),)

    id: int = Field(primary_key=True)
    bank_id: int = Field(foreign_key="bank.id")
    agent: str
    session: str
    forked_from: int | None = Field(default=None, foreign_key="turn.id", ondelete="SET NULL", index=True)


class TurnRow(SQLModel, table=True):
    __tablename__ = "turn"
    __table_args__ = (
        UniqueConstraint("bank_id", "uuid"),
        Index("turn_order", "conversation_id", "position"),
        Index("turn_extraction", "bank_id", "extraction"),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(primary_key=True)
    bank_id: int = Field(foreign_key="bank.id")
    conversation_id: int
    uuid: str
    digest: str  # a keyed hash of the role, time and unscreened text: it knows a copy under another uuid
    position: int
    exchange: int  # how many turns the user has taken, this one included
    role: str
    via: str
    said_at: float
    sentences: list[str] = Field(sa_type=JSON)  # empty for a blocked message
    paths: list[str] = Field(sa_type=JSON)
    extraction: int = 0  # which extractor made its facts; 0 asks for another pass


class FactRow(SQLModel, table=True):
    __tablename__ = "fact"
    __table_args__ = (
        UniqueConstraint("bank_id", "id"),
        Index("fact_order", "bank_id", "said_at", "kind"),
        Index("fact_revision", "bank_id", "revision"),
        Index("fact_gist", "bank_id", "gist"),
        Index("fact_successor", "superseded_by"),
        {"sqlite_autoincrement": True},
    )

    row: int = Field(primary_key=True)  # the indexes' key, never reused
    id: str  # the user's key, the same whenever the same turn is read
    bank_id: int = Field(foreign_key="bank.id")
    turn_id: int = Field(foreign_key="turn.id", index=True)  # the main turn
    kind: str
    text: str
    reason: str | None = None
    context: str = ""
    entities: list[str] = Field(sa_type=JSON)
    author: str
    said_at: float
    gist: str = ""  # a keyed hash of the folded text, on which repeats merge
    folded: str = ""  # text, reason and entities as the filter compares them
    superseded_by: str | None = None
    pinned: bool = False  # the user shaped it, so extraction leaves it alone
    by_llm: bool = False  # an LLM worded it, so the offline extractor leaves it alone
    edited: bool = False
    muted: bool = False
    revision: int = 0


class SpanRow(SQLModel, table=True):
    """A sentence that a fact came from."""

    __tablename__ = "span"

    fact_row: int = Field(primary_key=True, foreign_key="fact.row", ondelete="CASCADE")
    saying: int = Field(primary_key=True, index=True)  # the main turn of this telling: a repeated fact has several
    turn_id: int = Field(primary_key=True, foreign_key="turn.id", ondelete="CASCADE", index=True)
    sentence: int = Field(primary_key=True)
    is_reason: bool = False


class VectorRow(SQLModel, table=True):
    """A fact's cached embedding. It goes whenever the fact's words change."""

    __tablename__ = "vector"

    fact_row: int = Field(primary_key=True, foreign_key="fact.row", ondelete="CASCADE")
    model: str
    data: bytes


class RemovalRow(SQLModel, table=True):
    """Tells a trailing index that a fact has gone."""

    __tablename__ = "removal"

    bank_id: int = Field(primary_key=True)
    revision: int = Field(primary_key=True)
    fact_row: int = Field(primary_key=True)


class TombstoneRow(SQLModel, table=True):
    """The uuid or digest of a turn that the user erased words from. Such a turn is never read again."""

    __tablename__ = "tombstone"

    bank_id: int = Field(primary_key=True, foreign_key="bank.id")
    key: str = Field(primary_key=True)


class LinkRow(SQLModel, table=True):
    """The user's word on whether one fact replaces another. It overrules what is inferred."""

    __tablename__ = "link"

    bank_id: int = Field(primary_key=True, foreign_key="bank.id")
    older: str = Field(primary_key=True)
    newer: str = Field(primary_key=True)
    linked: bool


class EventRow(SQLModel, table=True):
    """The audit trail. It refers to facts and turns, and never quotes them or a secret."""

    __tablename__ = "event"

    id: int = Field(primary_key=True)
    bank_id: int | None = Field(default=None, index=True)
    at: float
    action: str  # such as retained, skipped, redacted, blocked, edited, deleted or purged
    subject: str = Field(default="", index=True)  # the id of a fact, turn, conversation or finding
    detail: dict[str, object] = Field(sa_type=JSON)

"""The tables that record what was sent to servers. They hold no stored text and no token.

A local bank is `bank` here, not `bank_id`: merging banks moves every row that has the latter, and a bank must not
start to be pushed because a shared one was merged into it.
"""

from sqlmodel import Field, SQLModel


class ShareRow(SQLModel, table=True):
    """Ties a local bank to a bank on a server."""

    __tablename__ = "share"

    bank: int = Field(primary_key=True, foreign_key="bank.id")
    purpose: str = Field(primary_key=True)  # push, or recall for the bank that agents ask
    address: str
    remote_bank: str
    watching: bool = False  # pushed whenever it changes
    stamp: str = ""  # the state of the bank when a push last finished
    tried_at: float = 0
    problem: str | None = None


class PushedRow(SQLModel, table=True):
    """A conversation that a server was sent."""

    __tablename__ = "pushed"

    bank: int = Field(primary_key=True, foreign_key="bank.id")
    destination: str = Field(primary_key=True)
    document: str = Field(primary_key=True)
    digest: str  # a keyed hash of what it has; empty while a request is under way, and after one that failed
    conversation_id: int = Field(index=True)
    last_turn: int


class SentSecretRow(SQLModel, table=True):
    __tablename__ = "sent_secret"

    secret_id: str = Field(primary_key=True)
    destination: str = Field(primary_key=True)

"""The tables of LLM extraction and of insights. They hold ids, numbers and keyed hashes, and never anyone's words."""

from sqlmodel import Field, SQLModel


class ReadingRow(SQLModel, table=True):
    """A turn that the LLM was paid to read."""

    __tablename__ = "llm_reading"

    turn_id: int = Field(primary_key=True, foreign_key="turn.id", ondelete="CASCADE")
    passage: str = Field(index=True)  # a keyed hash of the bank and of all the text that was sent with it
    failure: str | None = None  # why the reply was of no use; only the user can ask for another


class VerdictRow(SQLModel, table=True):
    """The LLM's word on whether one fact replaces another. Both are named by gist, so an edit ends it."""

    __tablename__ = "llm_verdict"

    bank_id: int = Field(primary_key=True, foreign_key="bank.id")
    older: str = Field(primary_key=True)
    newer: str = Field(primary_key=True)
    replaces: bool | None = None  # none when it was asked and did not say


class SpendingRow(SQLModel, table=True):
    __tablename__ = "llm_spending"

    day: str = Field(primary_key=True)  # local, as 2027-01-31
    requests: int
    tokens: int
    dollars: float


class DismissalRow(SQLModel, table=True):
    """An insight that the user does not want to see again."""

    __tablename__ = "dismissal"

    bank_id: int = Field(primary_key=True, foreign_key="bank.id")
    insight: str = Field(primary_key=True)

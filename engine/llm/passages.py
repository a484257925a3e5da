"""The turns that the LLM has not read, and the passages in which it gets them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from sqlalchemy import Connection, LargeBinary, cast, exists, func
from sqlmodel import col, select

from engine.dates import local_day
from engine.retain.sentences import split_sentences
from engine.store.llm_tables import ReadingRow
from engine.store.tables import ConversationRow, TurnRow

PASSAGE_BYTES = 6000  # with the instructions and the reply, this fits the 4,096 tokens that local servers start with
TURN_BYTES = 2400
LEAD_IN_BYTES = 800
_FRAME_BYTES = 60  # a turn's number, role and date
_LONGEST_CODE = 300
_GAP = " […] "
_SIZE = func.min(func.length(cast(TurnRow.sentences, LargeBinary)), TURN_BYTES) + _FRAME_BYTES


@dataclass(frozen=True, slots=True)
class Unread:
    turns: int
    size: int  # in bytes, as they would be sent
    passages: int


@dataclass(frozen=True, slots=True, repr=False)
class Passage:
    turns: list[Any]
    lead_in: int  # 1 when the first is the agent's turn that was read before, without which a "yes" means nothing

    @property
    def new(self) -> list[Any]:
        return self.turns[self.lead_in :]

    @property
    def size(self) -> int:
        return sum(turn.size for turn in self.new)

    def as_sent(self, texts: Sequence[str]) -> str:
        """One JSON object to a turn, so that no text can pass for another turn. `texts` are theirs, screened."""
        lines = []
        for number, (turn, text) in enumerate(zip(self.turns, texts, strict=True), 1):
            shown = _excerpt(text, LEAD_IN_BYTES if number <= self.lead_in else TURN_BYTES)
            line = {"turn": number, "role": turn.role, "date": local_day(turn.said_at), "text": shown}
            lines.append(json.dumps(line, ensure_ascii=False))
        return "\n".join(lines)


def turns_read(connection: Connection, bank_id: int) -> int:
    read = select(func.count()).select_from(ReadingRow).join(TurnRow).where(col(ReadingRow.failure).is_(None))
    return connection.scalars(read.where(TurnRow.bank_id == bank_id)).one()


def unread(connection: Connection, bank_id: int, since: float, with_failed: bool = False) -> Unread:
    counted = select(func.count(), func.sum(_SIZE)).where(*_unread(bank_id, since, with_failed))
    conversations = connection.execute(counted.group_by(col(TurnRow.conversation_id))).all()
    passages = sum(1 + size // (PASSAGE_BYTES - TURN_BYTES // 4) for _, size in conversations)
    return Unread(sum(turns for turns, _ in conversations), sum(size for _, size in conversations), passages)


def next_passage(connection: Connection, bank_id: int, since: float, quiet_since: float) -> Passage | None:
    """From the latest conversation that has gone quiet or has a passage's worth, so that requests are few and full."""
    waiting = _unread(bank_id, since)
    latest = func.max(TurnRow.said_at)
    ready = select(TurnRow.conversation_id).where(*waiting).group_by(col(TurnRow.conversation_id))
    ready = ready.having((latest <= quiet_since) | (func.sum(_SIZE) > PASSAGE_BYTES))
    if (conversation := connection.scalar(ready.order_by(latest.desc()).limit(1))) is None:
        return None
    within = select(TurnRow, _SIZE.label("size")).where(TurnRow.conversation_id == conversation)
    first = within.where(*waiting).order_by(col(TurnRow.position)).limit(PASSAGE_BYTES // _FRAME_BYTES)
    found = connection.execute(first).all()
    turns = [
        turn for turn, total in zip(found, accumulate(t.size for t in found), strict=True) if total <= PASSAGE_BYTES
    ]
    before = within.where(TurnRow.position == turns[0].position - 1, TurnRow.role == "agent")
    lead_in = connection.execute(before).all() if turns[0].role == "user" else []
    return Passage([*lead_in, *turns], len(lead_in))


def _unread(bank_id: int, since: float, with_failed: bool = False) -> list[Any]:
    read = exists().where(col(ReadingRow.turn_id) == TurnRow.id)
    added_by_hand = select(ConversationRow.id).where(ConversationRow.agent == "manual")
    return [
        TurnRow.bank_id == bank_id,
        TurnRow.said_at >= since,
        ~(read.where(col(ReadingRow.failure).is_(None)) if with_failed else read),
        col(TurnRow.conversation_id).not_in(added_by_hand),
    ]


def _excerpt(text: str, room: int) -> str:
    """Without long code, and without the middle of a long turn: requests and proposals come at its ends."""
    pieces = [_GAP if len(each) > _LONGEST_CODE and "```" in each else each for each in split_sentences(text)]
    data = "".join(pieces).strip().encode()
    if len(data) > room:
        data = data[: room // 2] + _GAP.encode() + data[-room // 2 :]
    return data.decode(errors="ignore")

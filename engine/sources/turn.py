"""What every reader yields."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine.text import encodable
from engine.values import Role

# said: typed by the user or written by the agent. answer: one "question → answer" a line. plan: a plan that the user
# approved. rejection: what the user typed on refusing a tool call. document: a commit message or an added text.
Via = Literal["said", "answer", "plan", "rejection", "document"]
ANSWER_ARROW = " → "
MAX_TURN_CHARACTERS = 1_000_000


@dataclass(frozen=True, slots=True, repr=False)  # no repr: the text is not screened yet
class Turn:
    uuid: str
    role: Role
    text: str  # empty when the record only touched files
    said_at: float
    via: Via = "said"
    paths: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Transcript:
    path: Path
    agent: str  # claude-code, codex or cursor
    session: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "session", encodable(self.session))  # it comes from the file's name

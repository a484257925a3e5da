"""What the extractor reads and what it returns."""

from dataclasses import dataclass

from engine.sources.turn import Via
from engine.values import Kind, Role

# A fact depends only on turns at most this many exchanges from its main turn. An exchange starts at each user's turn.
# A growing conversation is extracted piecewise, and this is what makes the pieces agree with the whole.
REACH = 2
# Stamped on each turn. Raise it when the extractor's output changes, and stored turns are extracted again.
EXTRACTOR_VERSION = 14


@dataclass(frozen=True, slots=True)
class StoredTurn:
    role: Role
    via: Via
    sentences: tuple[str, ...]  # joined they are the screened text; an erased one is empty and keeps its place
    paths: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Span:
    turn: int  # an index into the turns given
    sentence: int
    is_reason: bool = False


@dataclass(frozen=True, slots=True)
class Draft:
    kind: Kind
    text: str
    author: Role
    # Every sentence that gave words to the text or the reason, since deleting the fact erases exactly these.
    # The first is in the main turn and names the fact, so no two drafts start with the same span.
    spans: tuple[Span, ...]
    reason: str | None = None
    context: str = ""  # nearby words that say what it is about: indexed, never shown. Plain notes have none
    entities: tuple[str, ...] = ()

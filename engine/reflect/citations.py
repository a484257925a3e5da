"""Numbers the facts that an answer rests on."""

from engine.reflect.values import CITATION
from engine.values import Fact


class Citations:
    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.facts: list[Fact] = []

    def __call__(self, fact: Fact) -> str:
        """The fact's mark, such as "[2]". Facts are numbered as they are first cited."""
        if fact.id not in self._numbers:
            self.facts.append(fact)
            self._numbers[fact.id] = len(self.facts)
        return f"[{self._numbers[fact.id]}]"


def quoted(text: str) -> str:
    """A fact's words on one line, with nothing in them that would pass for a citation."""
    return CITATION.sub(r"(\1)", " ".join(text.split()))

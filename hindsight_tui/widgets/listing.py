"""What a list of facts is given to show."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.bank import FactList
from engine.values import Fact

PAGE = 100


class FactsInHand:
    """A `FactList` of facts that are already loaded."""

    lead = 0

    def __init__(self, facts: Sequence[Fact] = ()) -> None:
        self._facts = facts

    def __len__(self) -> int:
        return len(self._facts)

    def page(self, start: int, count: int) -> list[Fact | None]:
        return list(self._facts[start : start + count])

    def index_of(self, fact_id: str) -> int | None:
        return next((index for index, fact in enumerate(self._facts) if fact.id == fact_id), None)


@dataclass(frozen=True, repr=False)
class Listing:
    """Made off the interface's thread, so that showing it needs no query."""

    facts: FactList
    pages: dict[int, list[Fact | None]]
    cursor: int | None  # where the fact under the cursor has moved to
    around: str | None

    @classmethod
    def of(cls, facts: FactList, around: str | None = None, fallback: int = 0) -> "Listing":
        cursor = facts.index_of(around) if around else None
        middle = min(fallback if cursor is None else cursor, len(facts))
        numbers = {max(middle - PAGE // 2, 0) // PAGE, (middle + PAGE // 2) // PAGE}
        return cls(facts, {number: facts.page(number * PAGE, PAGE) for number in numbers}, cursor, around)

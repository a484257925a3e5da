"""A list of facts, fetched a page at a time."""

from collections.abc import Mapping, Sequence
from functools import partial

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.binding import Binding
from textual.cache import LRUCache
from textual.message import Message
from textual.strip import Strip

from engine.bank import FactList
from engine.values import KINDS, Fact
from hindsight_tui.display import age, fitted, glyph, one_line
from hindsight_tui.jobs import Jobs
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.listing import PAGE, FactsInHand, Listing
from hindsight_tui.widgets.row_list import RowList

_PAGES_KEPT = 30


class FactListView(RowList):
    DEFAULT_CSS = styles_beside(__file__)
    COMPONENT_CLASSES = {f"fact-list--{part}" for part in ("marked", *KINDS)}
    BINDINGS = [Binding("space", "mark", "Mark", show=False, tooltip="Mark or unmark the fact")]

    class Highlighted(Message):
        """The fact under the cursor is another, or has changed."""

    def __init__(self, classes: str) -> None:
        super().__init__(classes, "Loading…")
        self.marked: dict[str, Fact] = {}
        self.leaving: set[str] = set()  # the ids of deleted facts, until the list is next filled
        self.erasing = False  # they stay through any filling before their deletion ends
        self._facts: FactList = FactsInHand()
        self._pages: LRUCache[int, list[Fact | None]] = LRUCache(_PAGES_KEPT)
        self._fetching: set[int] = set()
        self._notes: Mapping[str, str] = {}
        self._subject: object = None
        self._jobs = Jobs(self)

    @property
    def current(self) -> Fact | None:
        return self._fact(self.cursor)

    @property
    def count(self) -> int:
        return len(self._facts)

    def show(self, listing: Listing, empty: str, reset: bool = False) -> None:
        """Unless `reset`, the cursor stays on its fact and its line."""
        current, top, cursor = self.current, self.scroll_offset.y, self.cursor
        line = self.line_of(cursor) - top
        self._facts, self.empty, self._fetching = listing.facts, empty, set()
        self._pages.clear()
        for number, page in listing.pages.items():
            self._pages[number] = page
        if not self.erasing:
            self.leaving.clear()
        if reset:
            cursor = listing.cursor or 0
            self.marked.clear()
        elif listing.cursor is not None and current and current.id == listing.around:
            cursor = listing.cursor
        # At the top, the view stays there so that new facts come into sight.
        self.rows_changed(cursor, 0 if reset or not top else self.line_of(cursor) - line)
        if reset or 0 <= line < self.size.height:
            self.reveal_cursor()
        self.cursor_moved()

    def show_facts(
        self, subject: object, facts: Sequence[Fact], empty: str, notes: Mapping[str, str] | None = None
    ) -> None:
        """The cursor holds for as long as the subject does. `notes` replace the age at the end of a row."""
        same, self._subject, self._notes = subject == self._subject, subject, notes or {}
        around = self.current.id if same and self.current else None
        self.show(Listing.of(FactsInHand(facts), around), empty, reset=not same)

    def show_message(self, message: str) -> None:
        self.show_facts(None, [], one_line(message))

    def show_leaving(self, facts: Sequence[Fact]) -> None:
        """Erasing a fact's words from a large bank takes a moment, which the user need not spend in doubt."""
        self.leaving, self.erasing = {fact.id for fact in facts}, bool(facts)
        self.refresh()

    def clear_marks(self) -> None:
        self.marked.clear()
        self.refresh()
        self.cursor_moved()

    def action_mark(self) -> None:
        if (fact := self.current) and not self.marked.pop(fact.id, None):
            self.marked[fact.id] = fact
        self.move_to(self.cursor + 1)

    def cursor_moved(self) -> None:
        self.post_message(self.Highlighted())

    def line_of(self, index: int) -> int:
        """A lead has a heading above it and another below."""
        return index + (1 + (index >= self._facts.lead) if self._facts.lead else 0)

    def index_at(self, line: int) -> int | None:
        return next((i for i in (line, line - 1, line - 2) if 0 <= i < self.count and self.line_of(i) == line), None)

    def heading_at(self, line: int) -> str:
        if line >= self.virtual_size.height:
            return ""
        return "Everything else, newest first" if line else "Latest decisions"

    def draw_row(self, index: int, width: int) -> Strip:
        pointer = "▸" if index == self.cursor else " "
        if (fact := self._fact(index)) is None:
            return Strip([Segment(f"{pointer}  …", self.dim)])
        note = f" {self._notes.get(fact.id) or age(fact.said_at)} "
        label = "(replaced) " if fact.superseded_by else "(muted) " if fact.muted else ""
        label = "(deleting) " if fact.id in self.leaving else label
        words = fitted(label + one_line(fact.text[: width * 2]), max(width - 3 - cell_len(note), 1))
        marked, quiet = self._style("marked"), self.dim if label else None
        return Strip(
            [
                Segment("✓" if fact.id in self.marked else pointer, marked),
                Segment(f"{glyph(fact)} ", quiet or self._style(fact.kind)),
                Segment(words, marked if fact.id in self.marked else quiet or self.plain),
                Segment(note, self.dim),
            ]
        )

    def _style(self, part: str) -> Style:
        return self.get_component_rich_style(f"fact-list--{part}")

    def _fact(self, index: int) -> Fact | None:
        number, place = divmod(index, PAGE)
        if (page := self._pages.get(number)) is None:
            if index < self.count and number not in self._fetching:
                self._fetching.add(number)
                facts = self._facts
                fetch = partial(facts.page, number * PAGE, PAGE)
                self._jobs.run(fetch, partial(self._fetched, facts, number), key="page")
            return None
        return page[place] if place < len(page) else None

    def _fetched(self, facts: FactList, number: int, page: list[Fact | None]) -> None:
        if facts is self._facts:
            self._fetching.clear()  # some were passed over; the repaint asks again for those still in sight
            self._pages[number] = page
            self.refresh()
            if number == self.cursor // PAGE:
                self.post_message(self.Highlighted())

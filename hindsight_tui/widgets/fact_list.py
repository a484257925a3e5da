"""A list of facts that draws only the visible rows, and fetches them a page at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from engine.bank import FactList
from engine.values import KINDS, Fact
from hindsight_tui.display import age, glyph, one_line
from hindsight_tui.jobs import Jobs
from hindsight_tui.styles import styles_beside

PAGE = 100
_PAGES_KEPT = 30
_PARTS = ("cursor", "marked", "dim", *KINDS)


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


class FactListView(ScrollView, can_focus=True):
    DEFAULT_CSS = styles_beside(__file__)
    COMPONENT_CLASSES = {f"fact-list--{part}" for part in _PARTS}
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "move(1, True)", show=False),
        Binding("pageup", "move(-1, True)", show=False),
        Binding("home,g", "edge(False)", show=False),
        Binding("end,G", "edge(True)", show=False),
        Binding("space", "mark", "Mark", show=False, tooltip="Mark or unmark the fact"),
    ]

    class Highlighted(Message):
        """The fact under the cursor is another, or has changed."""

    def __init__(self, classes: str) -> None:
        super().__init__(classes=classes)
        self.cursor = 0
        self.marked: dict[str, Fact] = {}
        self._facts: FactList = FactsInHand()
        self._pages: LRUCache[int, list[Fact | None]] = LRUCache(_PAGES_KEPT)
        self._fetching: set[int] = set()
        self._notes: Mapping[str, str] = {}
        self._empty = "Loading…"
        self._jobs = Jobs(self)

    @property
    def current(self) -> Fact | None:
        return self._fact(self.cursor)

    @property
    def count(self) -> int:
        return len(self._facts)

    def show(self, listing: Listing, empty: str, notes: Mapping[str, str] | None = None, reset: bool = False) -> None:
        """`notes` replace the age at the end of a row. Unless `reset`, the cursor stays on its fact and its line."""
        current, line = self.current, self._line(self.cursor) - self.scroll_offset.y
        at_top = self.scroll_offset.y == 0
        self._facts, self._empty, self._notes, self._fetching = listing.facts, empty, notes or {}, set()
        self._pages.clear()
        for number, page in listing.pages.items():
            self._pages[number] = page
        if reset:
            self.cursor = listing.cursor or 0
            self.marked.clear()
        elif listing.cursor is not None and current and current.id == listing.around:
            self.cursor = listing.cursor
        self.cursor = max(min(self.cursor, self.count - 1), 0)
        self.virtual_size = Size(0, self._line(self.count - 1) + 1 if self.count else 0)
        # At the top, the view stays there so that new facts come into sight.
        top = 0 if reset or at_top else self._line(self.cursor) - line
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        if reset or 0 <= line < self.size.height:
            self._reveal()
        self.refresh()
        self.post_message(self.Highlighted())

    def action_move(self, step: int, by_page: bool = False) -> None:
        self._move_to(self.cursor + step * (max(self.size.height - 1, 1) if by_page else 1))

    def action_edge(self, end: bool) -> None:
        self._move_to(self.count if end else 0)

    def action_mark(self) -> None:
        if (fact := self.current) and not self.marked.pop(fact.id, None):
            self.marked[fact.id] = fact
        self._move_to(self.cursor + 1)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (index := self._index(self.scroll_offset.y + offset.y)) is not None:
            self._move_to(index)

    def render_line(self, y: int) -> Strip:
        width, base, line = self.scrollable_content_region.width, self.rich_style, self.scroll_offset.y + y
        if not self.count:
            message = Text(self._empty).wrap(self.app.console, max(width - 4, 1))
            text = message[y - 1].plain if 0 < y <= len(message) else ""
            segments = [Segment(f"  {text}", base + self._style("dim"))]
        elif (index := self._index(line)) is None:
            heading = (
                ""
                if line >= self.virtual_size.height
                else "Everything else, newest first"
                if line
                else "Latest decisions"
            )
            segments = [Segment(f" {heading}", base + self._style("dim") + Style(italic=True))]
        else:
            segments = self._row(index, width, base)
        return Strip(segments).adjust_cell_length(width, base)

    def _row(self, index: int, width: int, base: Style) -> list[Segment]:
        if (fact := self._fact(index)) is None:
            return [Segment("   …", base + self._style("dim"))]
        note = f" {self._notes.get(fact.id) or age(fact.said_at)} "
        label = "(replaced) " if fact.superseded_by else "(muted) " if fact.muted else ""
        words = Text(label + one_line(fact.text[: width * 2]))
        words.truncate(max(width - 3 - cell_len(note), 1), overflow="ellipsis", pad=True)
        quiet = self._style("dim") if label else Style()
        parts = [
            ("✓" if fact.id in self.marked else "▸" if index == self.cursor else " ", self._style("marked")),
            (f"{glyph(fact)} ", self._style(fact.kind) + quiet),
            (words.plain, self._style("marked") if fact.id in self.marked else quiet),
            (note, self._style("dim")),
        ]
        cursor = self.get_component_rich_style("fact-list--cursor") if index == self.cursor else Style()
        return [Segment(text, base + style + cursor) for text, style in parts]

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

    def _line(self, index: int) -> int:
        """A lead has a heading above it and another below."""
        return index + (1 + (index >= self._facts.lead) if self._facts.lead else 0)

    def _index(self, line: int) -> int | None:
        return next((i for i in (line, line - 1, line - 2) if 0 <= i < self.count and self._line(i) == line), None)

    def _move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.count - 1), 0)
        self._reveal()
        self.refresh()
        self.post_message(self.Highlighted())

    def _reveal(self) -> None:
        line = self._line(self.cursor) if self.cursor else 0
        self.scroll_to_region(Region(0, line, 1, 1), animate=False, force=True, immediate=True)

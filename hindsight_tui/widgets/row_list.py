"""A list with a cursor that draws only the rows in sight, so that its length costs nothing."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip

from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.line_view import LineView


class RowList(LineView):
    """Subclasses supply `count`, `draw_row` and `cursor_moved`."""

    DEFAULT_CSS = styles_beside(__file__)
    COMPONENT_CLASSES = {"row-list--cursor", "row-list--dim"}
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "move(1, True)", show=False),
        Binding("pageup", "move(-1, True)", show=False),
        Binding("home,g", "edge(False)", show=False),
        Binding("end,G", "edge(True)", show=False),
    ]

    def __init__(self, classes: str, empty: str = "") -> None:
        super().__init__(classes=classes)
        self.cursor = 0
        self.empty = empty  # shown while there is no row
        self._width = self._height = 0
        self.plain = Style()

    @property
    def count(self) -> int:
        raise NotImplementedError

    def draw_row(self, index: int, width: int) -> Strip:
        raise NotImplementedError

    def cursor_moved(self) -> None:
        raise NotImplementedError

    def line_of(self, index: int) -> int:
        """For a list that has headings between its rows, with `index_at` and `heading_at`."""
        return index

    def index_at(self, line: int) -> int | None:
        return line if line < self.count else None

    def heading_at(self, line: int) -> str:
        return ""

    @property
    def dim(self) -> Style:
        return self.get_component_rich_style("row-list--dim")

    def move_to(self, index: int) -> None:
        self.refresh_line(self.line_of(self.cursor))
        self.cursor = max(min(index, self.count - 1), 0)
        self.reveal_cursor()
        self.refresh_line(self.line_of(self.cursor))
        self.cursor_moved()

    def rows_changed(self, cursor: int, top: int) -> None:
        self.cursor = max(min(cursor, self.count - 1), 0)
        self.set_line_count(self.line_of(self.count - 1) + 1 if self.count else 0)
        self.scroll_to(y=top, animate=False, immediate=True, force=True)
        self.refresh()

    def reveal_cursor(self) -> None:
        if self.size.height:
            line = self.line_of(self.cursor) if self.cursor else 0
            self.scroll_to_region(Region(0, line, 1, 1), animate=False, force=True, immediate=True)

    def action_move(self, step: int, by_page: bool = False) -> None:
        self.move_to(self.cursor + step * (max(self.size.height - 1, 1) if by_page else 1))

    def action_edge(self, end: bool) -> None:
        self.move_to(self.count if end else 0)

    def clicked_row(self, event: events.Click) -> int | None:
        offset = event.get_content_offset(self)
        return None if offset is None else self.index_at(self.scroll_offset.y + offset.y)

    def on_click(self, event: events.Click) -> None:
        if (index := self.clicked_row(event)) is not None:
            self.move_to(index)

    def on_resize(self) -> None:
        if self.size.height != self._height:  # Textual also sends this when only the number of rows changes
            self._height = self.size.height
            self.reveal_cursor()

    def render_line(self, y: int) -> Strip:
        width, line = self._width, self.scroll_offset.y + y
        if not self.count:
            message = Text(self.empty).wrap(self.app.console, max(width - 4, 1))
            strip = Strip([Segment(f"  {message[y - 1].plain}" if 0 < y <= len(message) else "", self.dim)])
        elif (index := self.index_at(line)) is None:
            strip = Strip([Segment(f" {self.heading_at(line)}", self.dim + Style(italic=True))])
        elif index == self.cursor:
            row = self.draw_row(index, width).adjust_cell_length(width, self.plain)
            cursor = self.get_component_rich_style("row-list--cursor") + Style(dim=False)
            strip = Strip(Segment.apply_style(row, post_style=cursor))
        else:
            strip = self.draw_row(index, width)
        return strip.adjust_cell_length(width, self.plain)

    def before_lines(self) -> None:
        self._width, self.plain = self.scrollable_content_region.width, self.rich_style

"""Scrolling text beside a list, and the sections that it is made of."""

import re

from textual.binding import Binding
from textual.content import Content
from textual.selection import Selection
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from hindsight_tui.display import one_line, printable
from hindsight_tui.widgets.line_view import LineView
from hindsight_tui.widgets.wrapping import line_breaks


class DetailPane(LineView):
    """It draws its own lines: a `Static` in a scrolling container takes twice as long for each move of a cursor."""

    ALLOW_SELECT = True
    BINDINGS = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(classes="pane -detail")
        self._text = Content()
        self._parts: list[Content] = []
        self._lines: list[Strip] = []
        self._blank = Strip.blank(0)
        self._wrapped_for: object = None
        self._subject: object = None

    def show(self, subject: object = None, title: str = "", *sections: Content) -> None:
        """The scroll position holds for as long as the subject does."""
        set_title(self, title)
        if not (text := paragraphs(*sections)).is_same(self._text):
            self._text, self._wrapped_for = text, None
            self.refresh()
        if subject != self._subject:
            self._subject = subject
            self.scroll_home(animate=False, immediate=True)

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """Without the breaks that wrapping added: a value must be purged as it was written. No text has a NUL."""
        marked = "\0\n".join(part.plain for part in self._parts)
        return re.sub("\0\n?", "", selection.extract(marked)), "\n"

    def before_lines(self) -> None:
        width, style = self.scrollable_content_region.width, self.visual_style
        if (look := (width, style, self.app.theme, self.text_selection)) != self._wrapped_for:
            self._wrapped_for = look
            self._parts = self._text.divide(list(line_breaks(self._text.plain, width)))
            self._lines = Visual.to_strips(self, Content("\n").join(self._parts), max(width, 1), None, style)
            self.set_line_count(len(self._lines))
        self._blank = Strip.blank(width, style.rich_style)

    def render_line(self, y: int) -> Strip:
        line = self.scroll_offset.y + y
        return self._lines[line] if line < len(self._lines) else self._blank


def set_title(pane: Widget, title: str) -> None:
    """As text, not markup. Setting even the same title would draw the whole pane again."""
    if (text := Content(one_line(title))).markup != pane.border_title:
        pane.border_title = text


def paragraphs(*sections: Content) -> Content:
    return Content("\n\n").join(filter(None, sections))


def section(heading: str, body: Content | str) -> Content:
    if not body:
        return Content()
    return Content.assemble((f"{heading}\n", "bold $text-accent"), printable(body) if isinstance(body, str) else body)


def muted(text: str) -> Content:
    return Content.styled(printable(text), "$foreground-muted")

"""Scrolling text beside a list, and the sections that it is made of."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from hindsight_tui.display import one_line, printable


class DetailPane(VerticalScroll):
    BINDINGS = [
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(classes="pane -detail")
        self._text = Content()
        self._body = Static()
        self._subject: object = None

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, subject: object = None, title: str = "", *sections: Content) -> None:
        """The scroll position holds for as long as the subject does."""
        set_title(self, title)
        if not (text := paragraphs(*sections)).is_same(self._text):
            self._text = text
            self._body.update(text)
        if subject != self._subject:
            self._subject = subject
            self.scroll_home(animate=False, immediate=True)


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

"""A short list of keyed rows that keeps its cursor when it is filled again."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.widgets import OptionList
from textual.widgets.option_list import Option


class Choices(OptionList):
    """For up to a few thousand rows; `FactListView` is for more."""

    DEFAULT_CSS = """
    Choices { height: 1fr; max-height: 100%; padding: 0; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
    ]

    @dataclass
    class Moved(Message):
        """The cursor is on another row."""

        choices: "Choices"
        key: str

    @dataclass
    class Chosen(Message):
        choices: "Choices"
        key: str

    def __init__(self, title: str = "", classes: str = "") -> None:
        super().__init__(classes=classes)
        self.border_title = title
        self._rows: dict[str, Content] = {}
        self._announced: str | None = None

    @property
    def key(self) -> str | None:
        return option.id if (option := self.highlighted_option) else None

    def show(self, rows: Mapping[str, Content]) -> None:
        if list(rows) == list(self._rows):
            for key, row in rows.items():
                if not row.is_same(self._rows[key]):
                    self.replace_option_prompt(key, row)
        else:
            current, index, top = self.key, self.highlighted or 0, self.scroll_y
            self.set_options(Option(row, id=key) for key, row in rows.items())
            self.scroll_y = top if current in rows else 0
            if rows:
                self.highlighted = list(rows).index(str(current)) if current in rows else min(index, len(rows) - 1)
            else:
                self._announced = None
        self._rows = dict(rows)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        event.stop()
        if self.key is not None and self.key != self._announced:
            self._announced = self.key
            self.post_message(self.Moved(self, self.key))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        event.stop()
        self.post_message(self.Chosen(self, str(event.option.id)))

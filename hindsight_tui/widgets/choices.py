"""A list of keyed rows that keeps its cursor when it is filled again."""

from collections.abc import Mapping
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.content import Content
from textual.message import Message
from textual.strip import Strip
from textual.visual import Visual

from hindsight_tui.display import one_line
from hindsight_tui.widgets.row_list import RowList


class Choices(RowList):
    DEFAULT_CSS = "Choices { height: 1fr; text-wrap: nowrap; text-overflow: ellipsis; }"
    BINDINGS = [Binding("enter", "choose", show=False)]

    @dataclass
    class Moved(Message):
        """The cursor is on another row."""

        choices: "Choices"
        key: str

    @dataclass
    class Chosen(Message):
        choices: "Choices"
        key: str

    def __init__(self, title: str = "", classes: str = "", empty: str = "") -> None:
        super().__init__(classes, empty)
        self.border_title = title
        self._keys: list[str] = []
        self._rows: list[Content] = []
        self._announced: str | None = None

    @property
    def count(self) -> int:
        return len(self._keys)

    @property
    def key(self) -> str | None:
        return self._keys[self.cursor] if self._keys else None

    def show(self, rows: Mapping[str, Content]) -> None:
        if list(rows) == self._keys and all(map(Content.is_same, rows.values(), self._rows)):
            return
        current = self.key
        self._keys, self._rows = list(rows), list(rows.values())
        cursor = self._keys.index(current) if current is not None and current in rows else self.cursor
        moved = cursor != self.cursor
        self.rows_changed(cursor, self.scroll_offset.y)
        if moved or self.key != current:
            self.reveal_cursor()
        self.cursor_moved()

    def show_when_empty(self, message: str) -> None:
        self.empty = one_line(message)
        self.refresh()

    def point_at(self, key: str) -> None:
        if key != self.key and key in self._keys:
            self.move_to(self._keys.index(key))

    def draw_row(self, index: int, width: int) -> Strip:
        return Visual.to_strips(self, self._rows[index], width, 1, self.visual_style)[0]

    def cursor_moved(self) -> None:
        announced, self._announced = self._announced, self.key
        if self.key is not None and self.key != announced:
            self.post_message(self.Moved(self, self.key))

    def action_choose(self) -> None:
        if self.key is not None:
            self.post_message(self.Chosen(self, self.key))

    def on_click(self, event: events.Click) -> None:
        if (index := self.clicked_row(event)) is not None:
            self.post_message(self.Chosen(self, self._keys[index]))

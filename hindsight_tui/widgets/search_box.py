"""A line to type in above a list."""

from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.reactive import Reactive
from textual.widget import Widget
from textual.widgets import Input

from hindsight_tui.display import one_line


class SearchBox(Input):
    virtual_size = Reactive(Size(0, 0), layout=False)  # or each letter would lay out the whole screen
    BINDINGS = [
        Binding("enter,down", "leave", "To the list"),
        Binding("escape", "clear", "Clear", tooltip="Clear the box, or leave it when empty"),
        Binding("f1", "app.help", "Help"),
    ]

    def __init__(self, title: str, placeholder: str, results: Widget) -> None:
        super().__init__(placeholder=placeholder, classes="pane", select_on_focus=False)
        self.border_title = title
        self._results = results

    def action_leave(self) -> None:
        self.screen.set_focus(self._results)

    def action_clear(self) -> None:
        if self.value:
            self.clear()
        else:
            self.action_leave()

    def on_paste(self, event: events.Paste) -> None:
        """`Input` would keep only the first line of a pasted prompt."""
        event.prevent_default().stop()
        self.replace(one_line(event.text), *self.selection)

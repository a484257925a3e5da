"""The frame that every dialog shares."""

from collections.abc import Mapping
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Label, Static

from hindsight_tui.display import printable
from hindsight_tui.jobs import Jobs
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.detail_pane import set_title

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer | None]):
    """Escape and Cancel answer None. Subclasses yield `fields` and act in `accept`."""

    DEFAULT_CSS = styles_beside(__file__)
    SCOPED_CSS = False
    AUTO_FOCUS = "Input, TextArea, Select, OptionList, #cancel"
    BINDINGS = [
        Binding("escape", "cancel", "Cancel"),
        Binding("left,up", "app.focus_previous", show=False),
        Binding("right,down", "app.focus_next", show=False),
    ]

    def __init__(self, title: str, verb: str | None, dangerous: bool = False) -> None:
        super().__init__()
        self.jobs = Jobs(self)
        self._heading, self._verb, self._dangerous = title, verb, dangerous
        self._problem = Static(id="problem")

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            set_title(frame, self._heading)
            with VerticalScroll(id="fields", can_focus=False):
                yield from self.fields()
            with Vertical(id="foot"):
                yield self._problem
                with Horizontal(id="buttons"):
                    yield Button("Cancel" if self._verb else "Close", id="cancel", compact=True)
                    if self._verb:
                        yield Button(self._verb, "error" if self._dangerous else "primary", id="accept", compact=True)

    def fields(self) -> ComposeResult:
        yield from ()

    def accept(self) -> None:
        self.answer(None)

    def answer(self, value: Answer | None) -> None:
        """Safe to call when a job ends, by which time the user may have left."""
        if self.is_current:
            self.dismiss(value)

    def show_problem(self, message: str) -> None:
        """The dialog stays open, so nothing that was typed is lost."""
        self._problem.update(Content(printable(message)))
        self._problem.display = bool(message)

    def action_cancel(self) -> None:
        self.answer(None)

    def action_accept(self) -> None:
        self.accept()

    def on_button_pressed(self, event: Button.Pressed) -> None:
        if event.button.id == "accept":
            self.accept()
        elif event.button.id == "cancel":
            self.action_cancel()

    def on_input_submitted(self) -> None:
        self.accept()

    def key_pagedown(self) -> None:
        self.query_one("#fields").scroll_page_down(animate=False)

    def key_pageup(self) -> None:
        self.query_one("#fields").scroll_page_up(animate=False)


def captioned(fields: Mapping[str, Widget]) -> ComposeResult:
    for caption, field in fields.items():
        yield Label(Content(caption), classes="caption")
        yield field

"""Dialogs that tell, confirm or ask for one line."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from hindsight_tui.dialogs.frame import Dialog
from hindsight_tui.display import one_line, printable


class TextDialog(Dialog[bool]):
    def __init__(self, title: str, details: str, verb: str | None = None, dangerous: bool = False) -> None:
        super().__init__(title, verb, dangerous)
        self._details = details

    def fields(self) -> ComposeResult:
        yield Static(Content(printable(self._details)))

    def accept(self) -> None:
        self.answer(True)


def confirm(
    asker: Widget, question: str, details: str, verb: str, then: Callable[[], object], dangerous: bool = True
) -> None:
    """Opens on Cancel."""

    def answered(yes: bool | None) -> None:
        if yes:
            then()

    asker.app.push_screen(TextDialog(question, details, verb, dangerous), answered)


class PromptDialog(Dialog[str]):
    def __init__(self, title: str, details: str = "", value: str = "", hidden: bool = False) -> None:
        super().__init__(title, "OK")
        self._details = details
        self._input = Input(one_line(value), password=hidden, compact=True)

    def fields(self) -> ComposeResult:
        if self._details:
            yield Static(Content(printable(self._details)), classes="lead")
        yield self._input

    def accept(self) -> None:
        self.answer(self._input.value.strip())

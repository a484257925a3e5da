"""The form for adding or editing a fact."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input, Select, TextArea

from engine.values import KINDS, Fact, Kind
from hindsight_tui.dialogs.frame import Dialog, captioned
from hindsight_tui.display import editable, from_editable

Saved = TypeVar("Saved")


class FactEditor(Dialog[Saved]):
    """Stays open, with the cause, if `save` refuses the text."""

    DEFAULT_CSS = "FactEditor TextArea { height: 7; }"
    BINDINGS = [Binding("ctrl+s", "accept", "Save")]

    def __init__(self, title: str, save: Callable[[str, str, Kind], Saved | None], fact: Fact | None = None) -> None:
        super().__init__(title, "Save (ctrl+s)")
        self._save = save
        self._text = TextArea(editable(fact.text if fact else ""), compact=True, highlight_cursor_line=False)
        self._reason = Input(editable(fact.reason or "" if fact else ""), compact=True, select_on_focus=False)
        kinds = [(kind.title(), kind) for kind in KINDS]
        self._kind: Select[Kind] = Select(
            kinds, value=fact.kind if fact else "decision", allow_blank=False, compact=True
        )
        self._before = fact and (fact.text, fact.reason or "", fact.kind)

    def fields(self) -> ComposeResult:
        return captioned({"Fact": self._text, "Why": self._reason, "Kind": self._kind})

    def on_mount(self) -> None:
        self._text.move_cursor(self._text.document.end)

    def accept(self) -> None:
        if self._values() == self._before:
            self.answer(None)
        elif not self.jobs.is_running("save"):
            self.jobs.run(partial(self._save, *self._values()), self.answer, self.show_problem, key="save")

    def _values(self) -> tuple[str, str, Kind]:
        return from_editable(self._text.text), from_editable(self._reason.value), self._kind.selection or "note"

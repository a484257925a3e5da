"""Choosing what to purge from a fact."""

import re
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static, TextArea

from engine.defense.values import PurgePlan
from engine.desks import Desk, defense_of
from engine.errors import NotFoundError
from engine.progress import Progress
from engine.values import Fact
from hindsight_tui.dialogs.frame import Dialog
from hindsight_tui.dialogs.purge import PurgeDialog
from hindsight_tui.display import editable, from_editable
from hindsight_tui.workspace import Workspace

_MARKER = re.compile(r"\[REDACTED:([^\]\s]+)\]")


class SelectionDialog(Dialog[str]):
    """Lets the keyboard select within a fact. The answer is empty for the values that were redacted from it."""

    DEFAULT_CSS = "SelectionDialog TextArea { height: 8; }"
    BINDINGS = [Binding("enter", "accept", "Next", priority=True)]

    def __init__(self, text: str) -> None:
        super().__init__("What should be purged?", "Next")
        self._redacted = bool(_MARKER.search(text))
        self._area = TextArea(editable(text), read_only=True, compact=True, highlight_cursor_line=False)

    def fields(self) -> ComposeResult:
        other = " With nothing selected, what was redacted here is purged from the transcripts." * self._redacted
        yield Static(f"Select the secret with shift and the arrows, then press enter.{other}", classes="lead")
        yield self._area

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "accept" or self._area.has_focus

    def accept(self) -> None:
        if (selected := from_editable(self._area.selected_text).strip()) or self._redacted:
            self.answer(selected)
        else:
            self.show_problem("Nothing is selected.")


def purge_from_fact(widget: Widget, workspace: Workspace, fact: Fact, selected_text: str | None) -> None:
    defense, text = defense_of(workspace.bank), f"{fact.text}\n{fact.reason or ''}".strip()

    def chosen(value: str | None) -> None:
        if value is not None:
            typed = _MARKER.sub("", value).strip() and value
            redacted = partial(_plan_redacted, defense, _MARKER.findall(value or text), fact.source.session)
            planner = partial(defense.plan_value_purge, typed) if typed else redacted
            widget.app.push_screen(PurgeDialog(workspace, defense, planner))

    if selected_text and selected_text.strip():
        widget.screen.clear_selection()
        chosen(selected_text)
    else:
        widget.app.push_screen(SelectionDialog(text), chosen)


def _plan_redacted(defense: Desk, rules: list[str], session: str, progress: Progress) -> PurgePlan:
    """A marker names only its rule, so this takes what that rule found in the fact's conversation."""
    defense.scan(progress)
    ids = [
        finding.id
        for finding in defense.findings()
        if finding.rule in rules and any(session in place.path for place in finding.places)
    ]
    if not ids:
        raise NotFoundError("no copy of what was redacted here is left in this conversation")
    return defense.plan_purge(ids, progress)

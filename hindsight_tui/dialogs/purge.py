"""Choosing what to purge, then the plan, the purge and its report."""

import re
from collections.abc import Callable
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Static, TextArea

from engine.defense.values import PurgePlan, PurgeReport
from engine.desks import Desk, defense_of
from engine.errors import NotFoundError
from engine.progress import Progress
from engine.values import Fact
from hindsight_tui.dialogs.frame import ConfirmDialog, Dialog
from hindsight_tui.display import counted, editable, from_editable, printable
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.meter import Meter
from hindsight_tui.wording.leaks import NOTHING_TO_PURGE, SHREDS, plan_warnings, planned_lines, report_lines
from hindsight_tui.workspace import BankChanged, Workspace

Planner = Callable[[Progress], PurgePlan]
_MARKER = re.compile(r"\[REDACTED:([^\]\s]+)\]")


class PurgeDialog(Dialog[None]):
    """Opens on Cancel. Once confirmed it cannot be left until the report is in."""

    DEFAULT_CSS = styles_beside(__file__)

    def __init__(self, workspace: Workspace, defense: Desk, planner: Planner) -> None:
        super().__init__("Purge", "Purge", dangerous=True)
        self._workspace, self._defense, self._planner = workspace, defense, planner
        self._plan: PurgePlan | None = None
        self._purging = False
        self._meter = Meter()
        self._text = Static(id="text")
        self._transcripts = Checkbox(value=True, compact=True)

    def fields(self) -> ComposeResult:
        yield from (self._meter, self._transcripts, self._text)

    def on_mount(self) -> None:
        self._offer(None)
        self._meter.run("Finding every copy", self._planner, self._offer, self.show_problem)

    def accept(self) -> None:
        if self._plan and self._plan.shreds:
            again = ConfirmDialog("Purge it all the same?", SHREDS, "Shred")
            self.app.push_screen(again, lambda yes: self._purge() if yes else None)
        else:
            self._purge()

    def action_cancel(self) -> None:
        if not self._purging:
            self._plan = None
            self.answer(None)

    def _offer(self, plan: PurgePlan | None) -> None:
        self._plan = plan if plan and plan.values else None
        self.query_one("#accept").display = bool(self._plan)
        self._transcripts.display = bool(plan and plan.files)
        if plan:
            self._transcripts.label = f"Also overwrite it in {counted(len(plan.files), 'file')} of the agents"
            self._text.update(NOTHING_TO_PURGE)
            self._describe()

    @on(Checkbox.Changed)
    def _describe(self) -> None:
        if plan := self._plan:
            warnings = [*plan_warnings(plan, self._transcripts.value), "This cannot be undone."]
            self._text.update(_paragraphs(("\n".join(planned_lines(plan)), ""), ("\n".join(warnings), "$text-warning")))

    def _purge(self) -> None:
        if plan := self._plan:
            self._offer(None)
            self._purging = self.query_one("#cancel").disabled = True
            self._workspace.undoable.clear()  # an undo would bring the words back
            work = partial(self._defense.purge, plan, self._transcripts.value, plan.shreds)
            self._meter.run("Erasing", work, self._report, self._ended, stoppable=False)

    def _report(self, report: PurgeReport) -> None:
        lead, *rest = report_lines(report)
        failures = "\n".join(f"Not cleaned: {trouble.path}: {trouble.reason}" for trouble in report.failures)
        self._text.update(_paragraphs((lead, "bold $text-warning"), (failures, "$text-error"), ("\n".join(rest), "")))
        self.query_one("#frame").border_title = "Purge incomplete" if failures else "Purged"
        self._ended("")

    def _ended(self, problem: str) -> None:
        self.show_problem(problem)
        close = self.query_one("#cancel", Button)
        close.label, close.disabled, self._purging = "Close", False, False
        close.focus()
        self.app.post_message(BankChanged())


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


def _paragraphs(*parts: tuple[str, str]) -> Content:
    return Content("\n\n").join(Content.styled(printable(text), style) for text, style in parts if text)

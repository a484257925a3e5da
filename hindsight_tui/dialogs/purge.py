"""A purge's plan, its progress and its report."""

from collections.abc import Callable
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Button, Checkbox, Static

from engine.defense.values import PurgePlan, PurgeReport
from engine.desks import Desk
from engine.progress import Progress
from hindsight_tui.dialogs.frame import Dialog
from hindsight_tui.dialogs.simple import confirm
from hindsight_tui.display import counted, printable
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.detail_pane import paragraphs
from hindsight_tui.widgets.meter import Meter
from hindsight_tui.widgets.tick_box import TickBox
from hindsight_tui.wording.leaks import SHREDS, nothing_to_purge, plan_warnings, planned_lines, report_lines
from hindsight_tui.workspace import BankChanged, Workspace

Planner = Callable[[Progress], PurgePlan]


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
        self._transcripts = TickBox(value=True)

    def fields(self) -> ComposeResult:
        yield from (self._meter, self._transcripts, self._text)

    def on_mount(self) -> None:
        self._offer(None)
        self._meter.run("Finding every copy", self._planner, self._offer, self.show_problem)

    def accept(self) -> None:
        if self._plan and self._plan.shreds:
            confirm(self, "Purge it all the same?", SHREDS, "Shred", self._purge)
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
            nothing = nothing_to_purge(bool(plan.unscanned))
            self._text.update(_paragraphs((nothing, ""), ("\n".join(plan.warnings), "$text-warning")))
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
        where, outcome = "\n".join(rest[: len(report.values)]), "\n".join(rest[len(report.values) :])
        failures = "\n".join(f"Not cleaned: {trouble.path}: {trouble.reason}" for trouble in report.failures)
        rotate = Content.assemble((lead, "bold $text-warning"), printable(f"\n{where}".rstrip()))
        self._text.update(paragraphs(rotate, _paragraphs((failures, "$text-error"), (outcome, ""))))
        self.query_one("#frame").border_title = "Purge incomplete" if failures else "Purged"
        self._ended("")

    def _ended(self, problem: str) -> None:
        self.show_problem(problem)
        close = self.query_one("#cancel", Button)
        close.label, close.disabled, self._purging = "Close", False, False
        close.focus()
        self.app.post_message(BankChanged())


def _paragraphs(*parts: tuple[str, str]) -> Content:
    return paragraphs(*(Content.styled(printable(text), style) for text, style in parts))

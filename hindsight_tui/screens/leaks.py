"""Every leaked secret: where it is, how to revoke it, and the way to purge it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.content import Content
from textual.worker import get_current_worker

from engine.defense.values import Finding, Trouble
from engine.desks import Desk, defense_of
from engine.errors import CancelledError, HindsightError
from hindsight_tui.dialogs.purge import Planner, PurgeDialog
from hindsight_tui.dialogs.simple import PromptDialog, confirm
from hindsight_tui.display import counted
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import DetailPane, muted, section, set_title
from hindsight_tui.widgets.leak_detail import PLACES_SHOWN, Particulars, finding_row, finding_sections
from hindsight_tui.widgets.meter import Meter
from hindsight_tui.wording.leaks import exposure_lines
from hindsight_tui.workspace import BankChanged, Workspace

_NEED_A_FINDING = {"reveal", "purge", "rotated", "harmless"}
_UNSCANNED = "unscanned"
_CLEAN = "No secrets found."
_INVITATION = "Press p to purge a value that you know of."


class LeaksView(View):
    HELP = (
        "One row for each secret in conversations, the agents' side files or memory. Rotate it, then purge it.\n"
        "● certain   ○ likely   ✓ rotated"
    )
    DEFAULT_CSS = styles_beside(__file__)
    SCOPED_CSS = False
    BINDINGS = [
        Binding("x", "purge", "Purge", tooltip="Purge this secret"),
        Binding("X", "purge_all", "Purge all", tooltip="Purge every secret listed"),
        Binding("p", "purge_typed", "Purge a value that you type", show=False),
        Binding("v", "reveal", "Reveal", tooltip="Reveal or hide the value"),
        Binding("r", "rotated", "Rotated", tooltip="Mark it as rotated, or not"),
        Binding("h", "harmless", "Mark it as harmless", show=False),
        Binding("a", "all_repos", "All repos", tooltip="Switch between this repository and all"),
        Binding("s", "scan", "Scan again", show=False),
        Binding("escape", "back", "Back", show=False, tooltip="Leave the detail, and hide the value"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.list = Choices("Leaks", classes="pane", empty="Scanning…")
        self.pane = DetailPane()
        self._meter = Meter()
        self._all_repos = False
        self._defense = defense_of(workspace.bank)
        self._findings: dict[str, Finding] = {}
        self._unscanned: list[Trouble] = []
        self._new: set[str] = set()
        self._particulars = Particulars()

    def compose(self) -> ComposeResult:
        yield self._meter
        yield Container(self.list, self.pane, id="leak-panes")

    def enter(self) -> None:
        self.screen.set_focus(self.list)
        self.action_scan()

    def on_hide(self) -> None:
        self._new.clear()
        self._conceal()

    def reload(self) -> None:
        self.jobs.run(partial(_read, self._defense), self._show_findings, key="findings")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "all_repos":
            return self.workspace.local is not None
        if action == "purge_all":
            return bool(self._findings)
        return action not in _NEED_A_FINDING or self._current is not None

    def action_scan(self) -> None:
        def ended(verdict: str) -> None:
            self.list.show_when_empty(verdict)
            self.reload()

        def failed(cause: str) -> None:
            self.notify(cause, severity="error")
            ended(f"The scan failed: {cause}. Press s to try again.")

        self._meter.run("Scanning", self._defense.scan, lambda _: ended(_CLEAN), failed)

    def action_all_repos(self) -> None:
        self._all_repos = not self._all_repos
        self._defense = defense_of(self.workspace.bank, self._all_repos)
        self.list.show_when_empty("Scanning…")
        self.reload()
        self.action_scan()

    def action_reveal(self) -> None:
        particulars = self._particulars

        def show(value: str) -> None:
            particulars.value = value
            self._show_detail()

        if particulars.value is not None:
            self._conceal()
        elif finding := self._current:
            self.jobs.run(partial(self._defense.reveal, finding.id), show)

    def action_back(self) -> None:
        self._conceal()
        self.list.focus()

    def action_rotated(self) -> None:
        if finding := self._current:
            self._change(partial(self._defense.mark_rotated, finding.id, not finding.rotated_at))

    def action_harmless(self) -> None:
        if finding := self._current:
            details = f"{finding.preview} will no longer be reported or redacted, in any bank. Defense can undo this."
            mark = partial(self._change, partial(self._defense.mark_harmless, finding.id))
            confirm(self, "Is it harmless?", details, "Harmless", mark, dangerous=False)

    def action_purge(self) -> None:
        if finding := self._current:
            self._purge(partial(self._defense.plan_purge, [finding.id]))

    def action_purge_all(self) -> None:
        self._purge(partial(self._defense.plan_purge, None))

    def action_purge_typed(self) -> None:
        def typed(value: str | None) -> None:
            if value:
                self._purge(partial(self._defense.plan_value_purge, value))

        where = "every repository" if self.workspace.local else "this bank"
        prompt = PromptDialog("Purge a value", f"It is searched for in {where}.", hidden=True)
        self.app.push_screen(prompt, typed)

    @property
    def _current(self) -> Finding | None:
        return self._findings.get(self.list.key or "")

    def _purge(self, planner: Planner) -> None:
        self._conceal()
        self.app.push_screen(PurgeDialog(self.workspace, self._defense, planner))

    def _change(self, work: Callable[[], None]) -> None:
        self.jobs.run(work, lambda _: self.post_message(BankChanged()))

    def _conceal(self) -> None:
        self._particulars.value = None
        self._show_detail()

    def _show_findings(self, found: tuple[list[Finding], list[Trouble]]) -> None:
        findings, self._unscanned = found
        self._findings = {finding.id: finding for finding in findings}
        if unseen := {finding.id for finding in findings if not finding.seen}:
            self._new |= unseen
            if self.display:
                self.jobs.run(self._defense.mark_seen, key="seen")
        rows = {finding.id: finding_row(finding, finding.id in self._new) for finding in findings}
        if self._unscanned:
            rows[_UNSCANNED] = Content.styled(f"! {counted(len(self._unscanned), 'file')} not scanned", "$text-warning")
        self.list.show(rows)
        set_title(self.list, f"Leaks{' in all repositories' * self._all_repos} · {len(findings):,}")
        self._look_closer()

    @on(Choices.Chosen)
    def _read_detail(self) -> None:
        self.pane.focus()

    @on(Choices.Moved)
    def _look_closer(self) -> None:
        finding, known = self._current, self._particulars.finding
        if not (finding and known and (finding.id, finding.places) == (known.id, known.places)):
            self._particulars = particulars = Particulars(finding)
            if finding:
                for look in (self._read_contexts, self._search_repository):
                    self.jobs.run(partial(look, finding, particulars), lambda _: self._show_detail(), key=look.__name__)
        self._show_detail()
        self.refresh_bindings()

    def _read_contexts(self, finding: Finding, particulars: Particulars) -> None:
        for place in finding.places[:PLACES_SHOWN]:
            if particulars is self._particulars:
                particulars.contexts[place] = self._defense.context(finding.id, place) or "(no longer there)"

    def _search_repository(self, finding: Finding, particulars: Particulars) -> None:
        def still_wanted(stage: str, done: int, total: int) -> None:
            if particulars is not self._particulars or get_current_worker().is_cancelled:
                raise CancelledError

        try:
            with suppress(CancelledError):
                particulars.exposure = "\n".join(exposure_lines(self._defense.exposure(finding.id, still_wanted)))
        except HindsightError as error:
            particulars.exposure = f"Not checked: {error}."

    def _show_detail(self) -> None:
        if finding := self._current:
            sections = finding_sections(finding, self._particulars, self.workspace.memory.home.roots.user)
            self.pane.show(finding.id, finding.title, *sections)
        elif self._unscanned:
            files = "\n".join(f"{trouble.path}: {trouble.reason}" for trouble in self._unscanned)
            self.pane.show(_UNSCANNED, "Not scanned", section("These may hold secrets", files))
        else:
            self.pane.show(None, "", muted(_INVITATION))


def _read(defense: Desk) -> tuple[list[Finding], list[Trouble]]:
    return defense.findings(), defense.unscanned()

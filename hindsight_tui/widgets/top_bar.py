"""The bank's name, the views, and what the engine is doing."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from hindsight_tui.display import counted, one_line
from hindsight_tui.pulse import Reading
from hindsight_tui.screens.view import TABS, Tab
from hindsight_tui.styles import styles_beside
from hindsight_tui.workspace import Workspace

_BAR_CELLS = 8


class TabLabel(Static):
    ALLOW_SELECT = False

    def __init__(self, key: int, tab: Tab) -> None:
        self._label = Content.assemble((f"{key} ", "dim"), tab.title)
        super().__init__(self._label, id=f"tab-{tab.name}")
        self.tab = tab

    def show_badge(self, count: int) -> None:
        self.update(Content.assemble(self._label, (f" ({count})", "bold $text-error")) if count else self._label)

    async def on_click(self) -> None:
        await self.run_action(f"app.show('{self.tab.name}')")


class TopBar(Widget):
    DEFAULT_CSS = styles_beside(__file__)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._bank = Static(Content(one_line(workspace.bank.name)), id="bank-name")
        self._state = Static(id="state")
        self._tabs = {tab.name: TabLabel(key, tab) for key, tab in enumerate(TABS, 1)}

    def compose(self) -> ComposeResult:
        yield Horizontal(self._bank, self._state, id="heading")
        yield Horizontal(*self._tabs.values(), id="tabs")

    def show_tab(self, name: str) -> None:
        for tab_name, label in self._tabs.items():
            label.set_class(tab_name == name, "-current")

    def show_reading(self, reading: Reading) -> None:
        self._bank.update(Content(one_line(reading.bank.name)))
        self._tabs["leaks"].show_badge(reading.unseen_leaks)
        parts = [_activity(reading), Content.styled(one_line(reading.destination), "$foreground-muted")]
        if reading.status and (skipped := reading.status.damaged_lines + reading.status.unknown_records):
            parts.insert(1, Content.styled(f"{counted(skipped, 'line')} skipped", "$text-warning"))
        self._state.update(Content(" · ").join(filter(None, parts)))


def _activity(reading: Reading) -> Content:
    if work := reading.work:
        filled = min(_BAR_CELLS * work.done // max(work.total, 1), _BAR_CELLS)
        return Content.assemble(f"{work.stage} ", ("━" * filled, "$accent"), ("─" * (_BAR_CELLS - filled), "dim"))
    if reading.problems:
        return Content.styled(f"! {counted(len(reading.problems), 'notice')} (?)", "$text-warning")
    if reading.status and reading.status.watching:
        return Content.styled("● watching", "$text-success")
    return Content()

"""The bank's name, the views, and what the engine is doing."""

from collections.abc import Iterable

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from hindsight_tui.display import counted, one_line
from hindsight_tui.pulse import Reading
from hindsight_tui.widgets.meter import bar

_BAR_CELLS = 8
_LEAST_NAME_CELLS = 20


class TopBar(Widget):
    """One widget of a fixed size, so that no news makes the screen lay itself out again."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "TopBar { height: 2; background: $panel; text-wrap: nowrap; }"

    def __init__(self, tabs: Iterable[str], reading: Reading) -> None:
        super().__init__()
        self._tabs = list(tabs)
        self._current = self._tabs[0]
        self._reading = reading

    def show_tab(self, name: str) -> None:
        self._current = name
        self.refresh()

    def show_reading(self, reading: Reading) -> None:
        self._reading = reading
        self.refresh()

    def render(self) -> Content:
        room = max(self.size.width - 3, 2)
        state = _state(self._reading).truncate(max(room - _LEAST_NAME_CELLS, 1), ellipsis=True)
        name = Content.styled(one_line(self._reading.bank.name), "bold")
        heading = name.truncate(room - state.cell_length, ellipsis=True, pad=True)
        return Content.assemble(" ", heading, " ", state, "\n", *map(self._label, self._tabs))

    async def on_click(self, event: events.Click) -> None:
        if name := event.style.meta.get("tab"):
            await self.run_action(f"app.show('{name}')")

    def _label(self, name: str) -> Content:
        leaks = self._reading.unseen_leaks if name == "leaks" else 0
        title = Content.assemble(name.title(), (f" ({leaks})" if leaks else "", "bold $text-error"))
        return tab_label(name, str(self._tabs.index(name) + 1), title, name == self._current)


def tab_label(name: str, key: str, title: Content, current: bool) -> Content:
    """A click on it has `name` under "tab" in its style's meta."""
    label = Content.assemble((f" {key} ", "dim"), title, " ").stylize(Style.from_meta({"tab": name}))
    return label.stylize("bold $block-cursor-foreground on $block-cursor-background") if current else label


def _state(reading: Reading) -> Content:
    parts = [_activity(reading), Content.styled(one_line(reading.destination), "$foreground-muted")]
    if reading.status and (skipped := reading.status.damaged_lines + reading.status.unknown_records):
        parts.insert(1, Content.styled(f"{counted(skipped, 'line')} skipped", "$text-warning"))
    return Content(" · ").join(filter(None, parts))


def _activity(reading: Reading) -> Content:
    if work := reading.work:
        return bar(work.stage, work.done, work.total, _BAR_CELLS)
    if reading.problems:
        return Content.styled(f"! {counted(len(reading.problems), 'notice')} (?)", "$text-warning")
    if reading.status and reading.status.watching:
        return Content.styled("● watching", "$text-success")
    return Content()

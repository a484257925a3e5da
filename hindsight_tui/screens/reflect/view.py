"""What memory adds up to: answers, insights and pages, and the LLM that can help with them."""

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Static

from hindsight_tui.screens.reflect.ask import AskPanel
from hindsight_tui.screens.reflect.insights import InsightsPanel
from hindsight_tui.screens.reflect.llm import LlmPanel
from hindsight_tui.screens.reflect.pages import PagesPanel
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.top_bar import tab_label
from hindsight_tui.workspace import Workspace

_PANELS = {"Ask": AskPanel, "Insights": InsightsPanel, "Pages": PagesPanel, "LLM": LlmPanel}


class ReflectView(View):
    HELP = (
        "Ask answers from memory and cites its facts. Insights are pairs of facts to review. Pages hold what is "
        "current, by topic. None of them needs an LLM. Press esc to leave the question, then a, i, p or l."
    )
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        *(Binding(title[0].lower(), f"panel('{title}')", title, show=False) for title in _PANELS),
        Binding("slash", "panel('Ask')", show=False, priority=True),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.panels: dict[str, View] = {title: kind(workspace, title.lower()) for title, kind in _PANELS.items()}
        self._current = "Ask"
        self._bar = Static(id="panels")
        self._mark_current()

    def compose(self) -> ComposeResult:
        yield self._bar
        yield from self.panels.values()

    def enter(self) -> None:
        self.panels[self._current].enter()

    def reload(self) -> None:
        self.panels[self._current].reload()

    def action_panel(self, title: str) -> None:
        self._current = title
        self._mark_current()
        self.reload()
        self.enter()

    def on_click(self, event: events.Click) -> None:
        if title := event.style.meta.get("tab"):
            self.action_panel(title)

    def _mark_current(self) -> None:
        labels = []
        for title, panel in self.panels.items():
            panel.display = title == self._current
            labels.append(tab_label(title, title[0].lower(), Content(title), panel.display))
        self._bar.update(Content().join(labels))

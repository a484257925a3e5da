"""Walking from a file, symbol, tool or person to its facts and its neighbours."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input

from engine.values import Entity, Neighbourhood
from hindsight_tui.display import one_line
from hindsight_tui.panes.fact_browser import FactBrowser
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import set_title
from hindsight_tui.widgets.search_box import SearchBox
from hindsight_tui.workspace import Workspace

_NO_ENTITIES = "No entity here. Files, symbols, tools and people appear as facts mention them."


class GraphView(View):
    HELP = "Pick an entity to see its facts, decisions first. Enter on a neighbour walks there; backspace walks back."
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("slash", "search", "Find", tooltip="Find an entity", priority=True),
        Binding("n", "neighbours", "Neighbours", tooltip="Go to the neighbours"),
        Binding("backspace", "back", "Walk back"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.browser = FactBrowser(workspace)
        self._entities = Choices("Entities", classes="pane")
        self._neighbours = Choices("Neighbours", classes="pane")
        self._search = SearchBox("Find", "file, symbol, tool", self._entities)
        self._trail: list[str] = []

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Vertical(self._search, self._entities, self._neighbours, id="walk")
            yield self.browser

    def enter(self) -> None:
        self.screen.set_focus(self._entities)

    def reload(self) -> None:
        self._find()
        self._visit()

    def open_subject(self, subject: str) -> None:
        self._trail.append(subject)
        self._visit()
        self.browser.list.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or len(self._trail) > 1

    def action_search(self) -> None:
        self.screen.set_focus(self._search)

    def action_neighbours(self) -> None:
        self._neighbours.focus()

    def action_back(self) -> None:
        self._trail.pop()
        self._visit()

    @on(Input.Changed)
    def _find(self) -> None:
        self.jobs.run(partial(self.workspace.bank.entities, self._search.value), self._show_entities, key="entities")

    @on(Choices.Moved)
    def _moved(self, message: Choices.Moved) -> None:
        if message.choices is self._entities and (
            not self._trail or self._entities.has_focus or self._search.has_focus
        ):
            self._trail = [message.key]
            self._visit()

    @on(Choices.Chosen)
    def _chosen(self, message: Choices.Chosen) -> None:
        if message.choices is self._neighbours:
            self._trail.append(message.key)
        else:
            self._trail = [message.key]
            self.browser.list.focus()
        self._visit()

    def _visit(self) -> None:
        self.refresh_bindings()
        if self._trail:
            walk = partial(self.workspace.bank.neighbourhood, self._trail[-1])
            self.jobs.run(walk, self._show_neighbourhood, self._show_nothing, key="neighbourhood")

    def _show_entities(self, entities: list[Entity]) -> None:
        self._entities.show(_rows(entities))
        if not entities:
            self._trail = []
            self._show_nothing(_NO_ENTITIES)

    def _show_neighbourhood(self, found: Neighbourhood) -> None:
        facts = self.browser.list
        facts.show_facts(found.entity.name, found.facts, "No fact mentions it any more.")
        set_title(facts, f"{' → '.join(self._trail[-3:])} · {found.entity.facts:,}")
        self._neighbours.show(_rows(found.neighbours))

    def _show_nothing(self, message: str) -> None:
        self.browser.list.show_message(message)
        self.browser.list.border_title = "Facts"
        self._neighbours.show({})


def _rows(entities: list[Entity]) -> dict[str, Content]:
    return {each.name: Content.assemble((f"{each.facts:>3} ", "dim"), one_line(each.name)) for each in entities}

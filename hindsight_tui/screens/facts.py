"""Browsing and filtering a bank's facts."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from engine.errors import HindsightError
from engine.values import KINDS, Fact, FactFilter
from hindsight_tui.display import describe_filter
from hindsight_tui.panes.fact_browser import FactBrowser
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.detail_pane import set_title
from hindsight_tui.widgets.listing import Listing
from hindsight_tui.widgets.search_box import SearchBox
from hindsight_tui.workspace import BankChanged, Workspace

_NOTHING_STORED = (
    "No facts yet. Talk to Claude Code, Codex or Cursor in this repository and what you decide appears here. "
    "Press a to add a fact yourself, or b to open another repository."
)
_READING = "Looking for conversations and commits…"
_NO_MATCH = "No fact matches. Press esc to clear the filter, or 2 to recall by meaning."
_WARM_UP_SECONDS = 1
_LEAD_SHARE = 4  # the latest decisions take about a quarter of the terminal's lines


class FactsView(View):
    HELP = "◆ decision   ■ rule   ▲ lesson   · note   ◇ replaced decision"
    BINDINGS = [
        Binding("slash", "search", "Filter", tooltip="Filter as you type", priority=True),
        Binding("f", "filter", "Filter by kind, agent, conversation or date", show=False),
        Binding("t", "next_kind", "Show the next kind of fact", show=False),
        Binding("c", "conversation", "Show only this fact's conversation", show=False),
        Binding("a", "add", "Add", tooltip="Add a fact"),
        Binding("escape", "clear", "Clear", tooltip="Clear the filter"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.browser = FactBrowser(workspace)
        self._search = SearchBox("Filter", "words that the fact contains", self.browser.list)
        self._search.display = False
        self._wanted = FactFilter()
        self._shown: FactFilter | None = None
        self._sought: str | None = None

    def compose(self) -> ComposeResult:
        yield self._search
        yield self.browser

    def on_mount(self) -> None:
        if local := self.workspace.local:  # a bank's first filter is slow, so it is over before anyone types
            self.set_timer(_WARM_UP_SECONDS, partial(self.jobs.run, partial(local.facts, FactFilter("a"))))

    def enter(self) -> None:
        self.screen.set_focus(self.browser.list)

    def reload(self) -> None:
        wanted, bank, facts = self._wanted, self.workspace.bank, self.browser.list
        # An untouched cursor stays at the top, so that the first import does not drag it down the list.
        stays = wanted == self._shown and facts.cursor and facts.current
        around = self._sought or (stays.id if stays else None)
        lead = max(self.app.size.height // _LEAD_SHARE - 1, 3) if wanted == FactFilter() else 0
        fallback = facts.cursor if stays else 0

        def read() -> Listing:
            return Listing.of(bank.facts(wanted, lead), around, fallback)

        if self._shown is None and self.workspace.local:
            with suppress(HindsightError):  # at once, so that the very first frame has them
                self._show(wanted, read())
                return
        self.jobs.run(
            read,
            partial(self._show, wanted),
            lambda cause: facts.show_message(f"The facts could not be read: {cause}"),
            key="facts",
        )

    def open_subject(self, subject: str) -> None:
        self._sought = subject
        self.action_clear()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "clear" or self._wanted != FactFilter() or self._search.display

    def action_search(self) -> None:
        self._search.display = True
        self.screen.set_focus(self._search)

    def action_filter(self) -> None:
        from hindsight_tui.dialogs.filter import FilterDialog

        self.jobs.run(
            self.workspace.bank.conversations,
            lambda found: self.app.push_screen(FilterDialog(self._wanted, found), self._filter),
            key="filter",
        )

    def action_next_kind(self) -> None:
        cycle = [(), *((kind,) for kind in KINDS), ()]
        self._filter(replace(self._wanted, kinds=cycle[cycle.index(self._wanted.kinds) + 1]))

    def action_conversation(self) -> None:
        if fact := self.browser.list.current:
            self._sought = fact.id
            self._filter(replace(self._wanted, session=None if self._wanted.session else fact.source.session))

    def action_add(self) -> None:
        from hindsight_tui.dialogs.fact_editor import FactEditor

        def added(fact: Fact | None) -> None:
            if fact:
                self.open_subject(fact.id)
            self.post_message(BankChanged())

        self.app.push_screen(FactEditor("Add a fact", self.workspace.bank.retain), added)

    def action_clear(self) -> None:
        self._search.clear()
        self._search.display = False
        self.enter()
        self._filter(FactFilter())

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self._filter(replace(self._wanted, words=event.value.strip()))

    @on(Input.Blurred)
    def _left_search(self) -> None:
        self._search.display = bool(self._search.value) or self.screen.focused is self._search

    def _filter(self, wanted: FactFilter | None) -> None:
        if wanted:
            was_clear, self._wanted = self._wanted == FactFilter(), wanted
            if was_clear or wanted == FactFilter():
                self.refresh_bindings()
            self.reload()

    def _show(self, wanted: FactFilter, listing: Listing) -> None:
        found = self._sought is not None and listing.around == self._sought
        facts = self.browser.list
        nothing = _READING if self.workspace.catching_up else _NOTHING_STORED
        empty = nothing if wanted == FactFilter() else _NO_MATCH
        facts.show(listing, empty, reset=found or wanted != self._shown)
        self._shown, self._sought = wanted, None if found else self._sought
        set_title(facts, " · ".join(["Facts", f"{facts.count:,}", *describe_filter(wanted)]))

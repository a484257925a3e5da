"""Recall as you type, with the reason for every rank."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Checkbox, Input

from engine.values import STRATEGIES, Hit, Query, Recalled, Strategy
from hindsight_tui.dialogs.simple import TextDialog
from hindsight_tui.display import one_line
from hindsight_tui.panes.fact_browser import FactBrowser
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.detail_pane import section, set_title
from hindsight_tui.widgets.fact_detail import found_by
from hindsight_tui.widgets.search_box import SearchBox
from hindsight_tui.widgets.tick_box import TickBox
from hindsight_tui.workspace import Workspace

_LIMIT = 30
_INVITATION = "Ask in English or Japanese, in any words: “how do we store dates?”, 「先週何を決めた？」"
_NOTHING = "Nothing was found."


class RecallView(View):
    HELP = (
        "Each row ends with its rank in the strategies that found it (S semantic, K keyword, G graph, T temporal) "
        "and its relevance. Press p in the results to see what the hook would give that prompt."
    )
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("slash", "ask", "Ask", tooltip="Type a question", priority=True),
        Binding("escape", "ask", "Ask", show=False),
        *(
            Binding(name[0].upper(), f"switch('{name}')", f"Switch {name} search on or off", show=False)
            for name in STRATEGIES
            if name != "graph"
        ),
        Binding("p", "preview", "Preview", tooltip="Preview what the hook would give this prompt"),
        Binding("R", "switch('graph')", "Switch graph search on or off", show=False),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.browser = FactBrowser(workspace)
        self._question = SearchBox("Recall", "a question, or a whole prompt", self.browser.list)
        self._switches = {name: TickBox(name.title(), value=True) for name in STRATEGIES}

    def compose(self) -> ComposeResult:
        yield self._question
        yield Horizontal(*self._switches.values(), id="strategies")
        yield self.browser

    def enter(self) -> None:
        self.screen.set_focus(self._question)

    def open_subject(self, subject: str) -> None:
        self._question.value = one_line(subject)

    @on(Input.Changed)
    @on(Checkbox.Changed)
    def reload(self) -> None:
        strategies = tuple(name for name, switch in self._switches.items() if switch.value)
        query = Query(self._question.value, _LIMIT, strategies=strategies)
        self.jobs.run(partial(self.workspace.bank.recall, query), partial(self._show, query), self._failed, "recall")

    def action_ask(self) -> None:
        self.enter()

    def action_preview(self) -> None:
        self.jobs.run(partial(self._injection, self._question.value), self._show_preview, key="preview")

    def _injection(self, prompt: str) -> str:
        from engine.inject.prompts import CANDIDATES, choose

        injection = choose(self.workspace.bank.recall(Query(prompt, CANDIDATES)).hits)
        return injection.text or f"Nothing, because {injection.silence}."

    def _show_preview(self, text: str) -> None:
        self.app.push_screen(TextDialog("What a new conversation would be given", text))

    def action_switch(self, name: Strategy) -> None:
        self._switches[name].toggle()

    def _show(self, query: Query, recalled: Recalled) -> None:
        facts = self.browser.list
        self.browser.explanations = {hit.fact.id: _explanation(hit) for hit in recalled.hits}
        notes = {hit.fact.id: _ranks(hit) for hit in recalled.hits}
        empty = _NOTHING if query.text.strip() else _INVITATION
        facts.show_facts(query, [hit.fact for hit in recalled.hits], empty, notes)
        set_title(facts, f"Results · {len(recalled.hits)}" if recalled.hits else "Results")
        self._question.border_subtitle = Content(one_line("; ".join(recalled.notices)))

    def _failed(self, cause: str) -> None:
        self.browser.list.show_message(f"Recall failed: {cause}")


def _ranks(hit: Hit) -> str:
    ranks = " ".join(f"{name[0].upper()}{hit.ranks[name]}" for name in STRATEGIES if name in hit.ranks)
    return f"{ranks} {hit.relevance:4.0%}".strip()


def _explanation(hit: Hit) -> Content:
    parts = sorted(hit.shares.items(), key=lambda part: -abs(part[1]))
    shares = ", ".join(f"{name} {share:+.2f}" for name, share in parts if round(share, 2))
    return section(
        "Rank", f"Found by {found_by(hit.ranks)}\nScore {hit.score:.2f}: {shares}\nRelevance {hit.relevance:.0%}"
    )

"""A question, its answer as it is written, and the facts that it cites."""

from functools import partial

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.style import Style
from textual.widgets import Input
from textual.worker import get_current_worker

from engine.errors import CancelledError, NotFoundError
from engine.reflect.values import CITATION
from engine.values import Answer, Fact
from hindsight_tui.display import glyph, one_line, printable
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import DetailPane, muted
from hindsight_tui.widgets.search_box import SearchBox
from hindsight_tui.workspace import JumpRequested, Workspace

_INVITATION = "Ask what was decided and why, then press enter: “why did we drop Celery?”, 「日時の保存形式は？」"
_OUTDATED = "A fact that this answer cited has changed or gone. Press a, then enter, to ask again."


class QuestionBox(SearchBox):
    BINDINGS = [Binding("enter", "submit", "Ask"), Binding("escape", "leave", "Leave the question")]


class AskPanel(View):
    BINDINGS = [
        Binding("c", "sources", "Sources", tooltip="Go to the cited facts; enter opens one"),
        Binding("escape", "stop", "Stop", tooltip="Stop the answer"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.pane = DetailPane()
        self.sources = Choices("Sources", classes="pane")
        self._question = QuestionBox("Question", "what was decided about…", self.pane)
        self._cited: list[Fact] = []
        self._asking: object = None  # stands for the question that is being answered
        self._following = False  # a source was opened, so the user comes back to the sources
        self._say(_INVITATION)

    def compose(self) -> ComposeResult:
        yield from (self._question, self.pane, self.sources)

    def enter(self) -> None:
        self.screen.set_focus(self.sources if self._cited and self._following else self._question)
        self._following = False

    def reload(self) -> None:
        """An answer must not go on showing words that were deleted or purged."""
        if cited := self._cited:
            self.jobs.run(partial(self._still_holds, cited), partial(self._checked, cited), key="check")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"stop": self._asking is not None, "sources": bool(self._cited)}.get(action, True)

    def action_sources(self) -> None:
        self.sources.focus()

    def action_stop(self) -> None:
        self._asking = None
        self.pane.border_title = "Answer · stopped"
        self.refresh_bindings()

    @on(Input.Submitted)
    def _ask(self, event: Input.Submitted) -> None:
        if not event.value.strip():
            return
        self._asking = asking = object()
        self._say("Recalling…")
        self.screen.set_focus(self.pane)

        def check(*_: object) -> None:
            if self._asking is not asking or get_current_worker().is_cancelled:
                raise CancelledError

        def work() -> Answer:
            from engine.reflect.answering import reflect

            grown = partial(self.call_later, self._show, asking, False)
            return reflect(self.workspace.bank, event.value, grown, check, waiting=check)

        self.jobs.run(work, partial(self._show, asking, True), partial(self._failed, asking))

    @on(Choices.Chosen)
    def _open(self, message: Choices.Chosen) -> None:
        self._following = True
        self.post_message(JumpRequested("facts", message.key))

    def on_click(self, event: events.Click) -> None:
        if fact_id := event.style.meta.get("fact"):
            self.post_message(JumpRequested("facts", fact_id))

    def _show(self, asking: object, whole: bool, answer: Answer) -> None:
        if asking is not self._asking:
            return
        self._asking = None if whole else asking
        notes = [*(f"Also recalled: {words}" for words in answer.searches), *answer.notices]
        title = f"Answer · {answer.by}{'' if whole else ' · writing…'}"
        self.pane.show(asking, title, Content.styled(printable("\n".join(notes)), "$text-warning"), _linked(answer))
        self._cite(answer.facts)

    def _failed(self, asking: object, cause: str) -> None:
        if asking is self._asking:
            self._asking = None
            self._say(f"Reflect failed: {cause}")

    def _say(self, message: str) -> None:
        self.pane.show(None, "Answer", muted(message))
        self._cite([])

    def _cite(self, facts: list[Fact]) -> None:
        self._cited = facts
        rows = {f.id: Content(f"[{number}] {glyph(f)} {one_line(f.text)}") for number, f in enumerate(facts, 1)}
        if not facts and self.sources.has_focus:
            self.screen.set_focus(self.pane)
        self.sources.show(rows)
        self.sources.display = bool(facts)
        if self.is_mounted:
            self.refresh_bindings()

    def _still_holds(self, cited: list[Fact]) -> bool:
        try:
            now = [self.workspace.bank.detail(fact.id).fact for fact in cited]
        except NotFoundError:
            return False
        return [(f.text, f.reason, f.superseded_by) for f in now] == [
            (f.text, f.reason, f.superseded_by) for f in cited
        ]

    def _checked(self, cited: list[Fact], holds: bool) -> None:
        if not holds and cited is self._cited:
            self._asking = None
            self._say(_OUTDATED)


def _linked(answer: Answer) -> Content:
    text = printable(answer.text)
    content = Content(text)
    if answer.by == "offline":
        content = content.highlight_regex(r"(?m)^(?:Decided|Connected)$", style="bold $text-accent")
        content = content.highlight_regex(r"(?m)^ +(?:Why|Replaced):", style="$foreground-muted")
    for mark in CITATION.finditer(text):
        if 1 <= int(mark[1]) <= len(answer.facts):
            content = content.stylize("bold $text-accent", *mark.span())
            content = content.stylize(Style.from_meta({"fact": answer.facts[int(mark[1]) - 1].id}), *mark.span())
    return content

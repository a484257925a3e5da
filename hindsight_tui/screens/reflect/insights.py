"""The review queue: one key settles each pair of facts."""

from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from engine.bank import Change
from engine.reflect.values import DONE, Action, Insight, Review
from engine.values import Fact
from hindsight_tui.display import one_line, printable
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import DetailPane, muted, section
from hindsight_tui.widgets.fact_detail import fact_title
from hindsight_tui.workspace import BankChanged, JumpRequested, Workspace

if TYPE_CHECKING:
    from engine.reflect.insights import Insights

_MARKS = {"conflict": ("≠", "$text-warning"), "duplicate": ("=", "$text-primary"), "connection": ("~", "$text-success")}
_EMPTY = "Nothing to review. Conflicts, near-duplicates and connections appear here as decisions pile up."


class InsightsPanel(View):
    BINDINGS = [
        Binding("m", "settle('merge')", "Merge", tooltip="Merge the two into one fact"),
        Binding("s", "settle('supersede')", "Supersede", tooltip="Let the newer fact replace the older"),
        Binding("d", "settle('delete-older')", "Delete older", tooltip="Delete the older fact"),
        Binding("D", "settle('delete-newer')", "Delete the newer fact", show=False),
        Binding("n", "settle('dismiss')", "Dismiss", tooltip="Keep both, and do not show the pair again"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.queue = Choices("Insights", classes="pane")
        self.pane = DetailPane()
        self._insights: dict[str, Insight] = {}
        self._settling = False  # a key held down must not settle what has not been shown yet
        self.pane.show(None, "", Content("Comparing facts…"))

    def compose(self) -> ComposeResult:
        yield from (self.queue, self.pane)

    def enter(self) -> None:
        self.screen.set_focus(self.queue)

    def reload(self) -> None:
        self.jobs.run(lambda: self._desk().review(), self._show, self._show_nothing, key="review")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "settle" or bool(self._insights)

    def action_settle(self, action: Action) -> None:
        def settled(change: Change) -> None:
            self.workspace.keep_undo(change)
            self.notify(f"{DONE[action]} Press u to undo.")
            self.post_message(BankChanged())
            self.jobs.run(lambda: self._desk().review(), shown_again, failed)

        def shown_again(review: Review) -> None:
            self._show(review)
            self._settling = False

        def failed(cause: str) -> None:
            self._settling = False
            self.notify(cause, severity="error")
            self.reload()

        if (insight := self._insights.get(self.queue.key or "")) and not self._settling:
            self._settling = True
            self.jobs.run(lambda: self._desk().settle(insight, action), settled, failed)

    @on(Choices.Moved)
    def _describe(self) -> None:
        if insight := self._insights.get(self.queue.key or ""):
            facts = _fact("Older", insight.older), _fact("Newer", insight.newer)
            self.pane.show(insight.id, insight.kind.title(), Content(one_line(insight.why)), *facts)

    @on(Choices.Chosen)
    def _open(self, message: Choices.Chosen) -> None:
        self.post_message(JumpRequested("facts", self._insights[message.key].newer.id))

    def _desk(self) -> "Insights":
        from engine.reflect.insights import Insights

        return Insights(self.workspace.bank)

    def _show(self, review: Review) -> None:
        self._insights = {insight.id: insight for insight in review.insights}
        self.queue.show({insight.id: _row(insight) for insight in review.insights})
        self.queue.border_title = f"Insights · {len(review.insights)}"
        self.queue.border_subtitle = Content("; ".join(review.notices))
        if review.insights:
            self._describe()
        else:
            self._show_nothing(_EMPTY)
        self.refresh_bindings()

    def _show_nothing(self, message: str) -> None:
        self._insights = {}
        self.queue.show({})
        self.pane.show(None, "", muted(message))


def _row(insight: Insight) -> Content:
    mark, colour = _MARKS[insight.kind]
    return Content.assemble((f"{mark} {insight.kind:<11}", colour), one_line(insight.newer.text))


def _fact(place: str, fact: Fact) -> Content:
    why = muted(f"\nWhy: {fact.reason}") if fact.reason else ""
    return section(one_line(f"{place} · {fact_title(fact)}"), Content.assemble(printable(fact.text), why))

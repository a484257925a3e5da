"""The LLM's switch, its spending, and the approval of a bank's backlog."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from engine.errors import InvalidInputError
from engine.llm.options import load_options, save_options
from hindsight_tui.dialogs.llm import LlmDialog
from hindsight_tui.dialogs.simple import confirm
from hindsight_tui.display import one_line, printable
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.detail_pane import DetailPane, muted
from hindsight_tui.wording.llm import offer, status_rows
from hindsight_tui.workspace import BankChanged, Workspace

if TYPE_CHECKING:
    from engine.llm.desk import Estimate, LlmDesk, LlmStatus

_REFRESH_SECONDS = 2  # spending and failures change no fact, so nothing else announces them
_WHEN_OFF = (
    "Everything works without an LLM. With one, reflect writes answers and facts get better. Press o to set it up."
)
_WHEN_ON = "Press x to see what extraction would cost for this bank, or n to have only new conversations read."


class LlmPanel(View):
    BINDINGS = [
        Binding("o", "set_up", "Turn on", tooltip="Choose the model and turn the LLM on"),
        Binding("o", "turn_off", "Turn off", tooltip="Turn the LLM off"),
        Binding("e", "edit", "Settings", tooltip="Change the model or the daily cap"),
        Binding("x", "extract", "Extract", tooltip="Show the backlog's cost, and approve it"),
        Binding("n", "extract_new", "Approve only what is said from now on", show=False),
        Binding("r", "retry", "Retry", tooltip="Send the failed turns again"),
        Binding("s", "withdraw", "Stop", tooltip="Stop extraction for this bank"),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.pane = DetailPane()
        self._status: LlmStatus | None = None

    def compose(self) -> ComposeResult:
        yield self.pane

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, lambda: self.reload() if self.pane.has_focus else None)

    def enter(self) -> None:
        self.screen.set_focus(self.pane)

    def reload(self) -> None:
        self.jobs.run(lambda: self._desk().status(), self._show, self._failed, key="status")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not (status := self._status):
            return False
        if not status.options.enabled:
            return action == "set_up"
        return {"set_up": False, "retry": bool(status.failed), "withdraw": status.approved}.get(action, True)

    def action_set_up(self) -> None:
        if self._status:
            self.app.push_screen(LlmDialog(self.workspace.memory.home, self._status.options), self._changed)

    def action_edit(self) -> None:
        self.action_set_up()

    def action_turn_off(self) -> None:
        self.jobs.run(partial(save_options, self.workspace.memory.home, enabled=False), self._changed)

    def action_extract(self) -> None:
        self._offer(lambda desk: desk.estimate(since=0))

    def action_extract_new(self) -> None:
        self._offer(lambda desk: desk.estimate(since=time.time()))

    def action_retry(self) -> None:
        self._offer(lambda desk: desk.estimate(retry=True))

    def action_withdraw(self) -> None:
        self.jobs.run(lambda: self._desk().withdraw(), self._changed)

    def _offer(self, estimated: Callable[["LlmDesk"], "Estimate"]) -> None:
        def work() -> tuple["Estimate", str]:
            estimate = estimated(self._desk())
            return estimate, offer(estimate, load_options(self.workspace.memory.home))

        def approve(estimate: "Estimate") -> None:
            desk = self._desk()
            desk.approve(estimate)
            desk.bank.service.wake(desk.bank.id)

        def ask(found: tuple["Estimate", str]) -> None:
            send = partial(self.jobs.run, partial(approve, found[0]), self._changed)
            confirm(self, "Send this bank to the LLM?", found[1], "Send", send, dangerous=False)

        self.jobs.run(work, ask, key="offer")

    def _desk(self) -> "LlmDesk":
        from engine.llm.desk import LlmDesk

        if not (bank := self.workspace.local):
            raise InvalidInputError("A bank on a server uses that server's LLM.")
        return LlmDesk(bank)

    def _changed(self, _: object) -> None:
        self.post_message(BankChanged())

    def _show(self, status: "LlmStatus") -> None:
        if status == self._status:
            return
        self._status = status
        rows = [
            Content.assemble(
                (f"{name:<14}", "bold"), (one_line(value), "$text-warning" * (name in ("Problem", "Failed")))
            )
            for name, value in status_rows(status)
        ]
        hint = _WHEN_OFF if not status.options.enabled else "" if status.approved else _WHEN_ON
        self.pane.show(None, "LLM", Content("\n").join(rows), muted(hint))
        self.refresh_bindings()

    def _failed(self, cause: str) -> None:
        self._status = None
        self.pane.show(None, "LLM", Content.styled(printable(cause), "$text-warning"))
        self.refresh_bindings()

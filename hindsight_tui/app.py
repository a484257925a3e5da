"""The app: a top bar, the banks, and one view at a time."""

import asyncio
import gc
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

from rich.text import Text
from textual import events, on
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.containers import Horizontal
from textual.screen import Screen

from engine.bank import Bank
from engine.errors import describe
from engine.memory import Memory
from engine.pacing import urgently
from engine.settings import load_settings, save_setting
from hindsight_tui.display import printable
from hindsight_tui.jobs import Jobs
from hindsight_tui.panes.bank_list import BankList
from hindsight_tui.pulse import Pulse, PulseRead, Reading
from hindsight_tui.screens.tabs import TABS, view_class
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.key_bar import KeyBar
from hindsight_tui.widgets.top_bar import TopBar
from hindsight_tui.workspace import BankChanged, JumpRequested, Workspace

# The first facts are drawn before the other views' and the indexes' imports compete for the GIL.
_PREPARE_DELAY_SECONDS, _WATCH_DELAY_SECONDS = 0.15, 0.3
_ANSWER_SECONDS = 0.1
_MAIN_SCREEN_ONLY = ("show", "step", "banks", "undo")


class HindsightApp(App[None]):
    TITLE = "hindsight-tui"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (140, "-wide")]
    AUTO_FOCUS = None
    BINDINGS = [
        # With priority, the focus moves before the keys that were typed ahead are handed out.
        *(
            Binding(str(key), f"show('{name}')", name.title(), show=False, priority=True)
            for key, name in enumerate(TABS, 1)
        ),
        Binding("left_square_bracket", "step(-1)", "Previous view", show=False),
        Binding("right_square_bracket", "step(1)", "Next view", show=False),
        Binding("u", "undo", "Undo"),
        Binding("b", "banks", "Banks"),
        Binding("question_mark,f1", "help", "Help"),
        Binding("colon", "command_palette", "Command palette", show=False),
        Binding("ctrl+z", "suspend_process", "Suspend", show=False),
        Binding("q,ctrl+c", "quit", "Quit", show=False),
    ]

    def __init__(self, memory: Memory, bank: Bank) -> None:
        super().__init__()
        self.workspace = Workspace(memory, bank)
        self.jobs = Jobs(self)
        self.view = view_class("facts")(self.workspace, "facts")
        self._reading = Reading(bank)
        self._top_bar = TopBar(TABS, self._reading)
        self._bank_list = BankList(self.workspace)
        self._body = Horizontal(self._bank_list, self.view, id="body")
        self._pulse = Pulse(self.workspace, self.post_message)
        if (theme := load_settings(memory.home).theme) in self.available_themes:
            self.theme = str(theme)
        if local := self.workspace.local:
            memory.registry.follow(local.id)

    def compose(self) -> ComposeResult:
        yield self._top_bar
        yield self._body
        yield KeyBar()

    def on_mount(self) -> None:
        self._arrive(self.view)
        self.view.reload()
        self.set_timer(_WATCH_DELAY_SECONDS, self._pulse.start)
        self.set_timer(_PREPARE_DELAY_SECONDS, partial(self._prepare, *TABS))
        self.watch(self, "theme", self._remember_theme, init=False)
        gc.freeze()  # what is loaded by now stays for good, and walking it again causes pauses
        gc.set_threshold(5000, 10, 200)  # from here on, pauses must be short rather than few
        gc.enable()

    def on_unmount(self) -> None:
        self._pulse.stop()
        self.workspace.memory.service.close(0)  # cancels the jobs that wait on it, which would hold up quitting

    async def on_event(self, event: events.Event) -> None:
        """Background work shares the GIL, so it pauses while the answer to a key or a click is drawn."""
        if isinstance(event, events.Key | events.MouseDown) and not event.is_forwarded:
            answering = ExitStack()
            answering.enter_context(urgently())
            asyncio.get_running_loop().call_later(_ANSWER_SECONDS, answering.close)
        await super().on_event(event)

    def notify(self, message: str, **options: Any) -> None:
        super().notify(printable(message), **{**options, "markup": False})

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in _MAIN_SCREEN_ONLY and len(self.screen_stack) > 1:
            return False
        return action != "undo" or bool(self.workspace.undoable)

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        from hindsight_tui.dialogs.help import described_bindings

        for node, binding, keys in described_bindings(screen):
            if binding.action not in ("quit", "command_palette"):
                run = partial(self.run_action, binding.action, node)
                yield SystemCommand(binding.tooltip or binding.description, f"Key: {keys}", run)
        yield from (command for command in super().get_system_commands(screen) if command.title in ("Theme", "Quit"))

    async def action_show(self, name: str) -> None:
        view = await self._mounted(name)
        self.view.display = False
        self._arrive(view)
        self.call_after_refresh(view.reload)  # its thread would slow the drawing

    async def action_step(self, step: int) -> None:
        names = list(TABS)
        await self.action_show(names[(names.index(str(self.view.id)) + step) % len(names)])

    def action_banks(self) -> None:
        if self._bank_list.has_focus:
            self.view.enter()
        else:
            self._bank_list.summon()

    def action_undo(self) -> None:
        def undone(name: str, _: None) -> None:
            self.notify("Undone." if name == self.workspace.bank.name else f"Undone, in {name}.")
            self.post_message(BankChanged())

        if not self.jobs.is_running("undo"):  # changes must be taken back in their order
            name, change = self.workspace.undoable.pop()
            self.jobs.run(change.undo, partial(undone, name), key="undo")

    def action_help(self) -> None:
        from hindsight_tui.dialogs.help import HelpDialog, described_bindings

        if not isinstance(self.screen, HelpDialog):
            self.push_screen(HelpDialog(self.view.HELP, described_bindings(self.screen), self._reading.status))

    def action_suspend_process(self) -> None:
        """The lease goes first: a stopped process could neither serve others nor give it up."""
        with self.workspace.memory.service.released():
            super().action_suspend_process()

    @on(PulseRead)
    def _show_reading(self, message: PulseRead) -> None:
        last, reading = self._reading, message.reading
        if reading.bank is not self.workspace.bank:
            return
        self._reading = reading
        self._top_bar.show_reading(reading)
        self._bank_list.show_reading(reading)
        self.workspace.catching_up = reading.catching_up
        if reading.contents != last.contents:
            self.view.reload()
        for problem in reading.problems - last.problems:
            self.notify(problem, severity="warning", timeout=10)

    @on(BankChanged)
    def _reload(self) -> None:
        self._pulse.hurry()
        self.view.reload()
        self.refresh_bindings()

    @on(JumpRequested)
    async def _jump(self, message: JumpRequested) -> None:
        await self.action_show(message.view)
        self.view.open_subject(message.subject)

    @on(BankList.Opened)
    async def _open_bank(self, message: BankList.Opened) -> None:
        """Views are made afresh, so that nothing of the last bank stays on screen."""
        self.workspace.bank, self.workspace.catching_up = message.bank, True
        self._pulse.hurry()
        self._top_bar.show_reading(Reading(message.bank))
        await self._body.remove_children(View)
        self._arrive(await self._mounted(str(self.view.id)))
        self.view.reload()
        self.call_after_refresh(self._prepare, *TABS)

    async def _mounted(self, name: str) -> View:
        view = next((view for view in self._body.query_children(View) if view.id == name), None)
        if view is None:
            view = view_class(name)(self.workspace, name)
            view.display = False
            await self._body.mount(view)
        return view

    def _prepare(self, name: str, *later: str) -> None:
        """Gets the views ready one by one, between key presses, so that the first visit is as quick as any."""

        async def mount() -> None:
            await self._mounted(name)
            if later:
                self._prepare(*later)

        self.jobs.run(partial(view_class, name), lambda _: self.call_later(mount))

    def _arrive(self, view: View) -> None:
        self.view, view.display = view, True
        self._top_bar.show_tab(str(view.id))
        view.enter()

    def _remember_theme(self, theme: str) -> None:
        self.jobs.run(partial(save_setting, self.workspace.memory.home, "theme", value=theme), key="theme")

    def _fatal_error(self) -> None:
        """Textual's own report prints local variables, which may hold a secret that is being purged."""
        error = getattr(self._exception, "error", self._exception)
        self._exit_renderables.append(Text(f"error: {describe(error) if error else 'the app failed'}"))
        self._close_messages_no_wait()

"""The banks, the repositories found on disk that could become one, and the servers with theirs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from engine.bank import Bank
from engine.banks.registry import short_name
from engine.values import BankSummary
from hindsight_tui.dialogs.simple import PromptDialog, confirm
from hindsight_tui.display import counted, printable
from hindsight_tui.jobs import Jobs
from hindsight_tui.panes.server_shelf import ServerShelf, Shelved
from hindsight_tui.pulse import Reading
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.workspace import BankChanged, Workspace

if TYPE_CHECKING:
    from engine.remote.servers import Server

_ROW_CELLS = 25


class BankList(Choices):
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("enter", "choose", "Open", tooltip="Open the bank, add the repository, or connect to the server"),
        Binding("r", "rename", "Rename", tooltip="Rename the bank"),
        Binding("d", "delete", "Delete", tooltip="Delete the bank, or forget the server"),
        Binding("s", "add_server", "Server", tooltip="Add a Hindsight server"),
        Binding("p", "share", "Push", tooltip="Push the bank to a server, or recall from one"),
        Binding("escape", "app.banks", "Back"),
    ]

    @dataclass
    class Opened(Message):
        bank: Bank

    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Banks", classes="pane")
        self._workspace = workspace
        self._jobs = Jobs(self)
        self._banks: dict[str, BankSummary] = {}
        self._reading = Reading(workspace.bank)
        self._shelf = ServerShelf(workspace.memory)
        self._shelved: dict[str, Shelved] = {}
        self._connecting: set[str] = set()

    def on_mount(self) -> None:
        self._jobs.run(self._shelf.read_settings, lambda _: self._show_rows())
        if remote := self._workspace.remote:
            self._connect(remote.server)

    def on_unmount(self) -> None:
        if self._shelf.contacted:
            from engine.remote.client import abandon_requests

            abandon_requests()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("rename", "share") or self.key not in self._shelved

    def summon(self) -> None:
        """On a narrow terminal the list shows only while it has the focus."""
        self.add_class("-summoned")
        self.screen.set_focus(self)

    def on_blur(self) -> None:
        if self.app.app_focus and self.screen.focused is not self:
            self.remove_class("-summoned")

    def show_reading(self, reading: Reading) -> None:
        self._reading = reading
        self._show_rows()

    def on_choices_moved(self) -> None:
        self.refresh_bindings()

    def on_choices_chosen(self, message: Choices.Chosen) -> None:
        if (shelved := self._shelved.get(message.key)) is None:
            self._open(message.key)
        elif shelved.bank:
            self.post_message(self.Opened(self._shelf.bank(shelved.server, shelved.bank.name)))
        else:
            self._connect(shelved.server)

    def action_add_server(self) -> None:
        from hindsight_tui.dialogs.servers import ServerDialog

        self.app.push_screen(
            ServerDialog(self._workspace.memory.home), lambda server: self._connect(server) if server else None
        )

    def action_share(self) -> None:
        from hindsight_tui.dialogs.servers import ShareDialog

        def shared(outcome: str | None) -> None:
            if outcome:
                self.notify(outcome)
            self.post_message(BankChanged())

        if not self._shelf.servers:
            self.notify("Add a server first: press s.")
        elif self._chosen:
            self._shelf.contacted = True
            find = partial(self._workspace.memory.bank_named, self._chosen.name)
            self._jobs.run(find, lambda bank: self.app.push_screen(ShareDialog(bank, self._shelf.servers), shared))

    def action_rename(self) -> None:

        def rename(name: str) -> None:
            registry.rename(registry.find(old), name)

        def answered(name: str | None) -> None:
            if name:
                self._jobs.run(lambda: rename(name), lambda _: renamed(name))

        def renamed(name: str) -> None:
            if old == self._workspace.bank.name:
                self._open(name)
            self.post_message(BankChanged())

        if self._chosen:
            registry, old = self._workspace.memory.registry, self._chosen.name
            self.app.push_screen(PromptDialog("Rename the bank", value=old), answered)

    def action_delete(self) -> None:
        def deleted(name: str, _: None) -> None:
            self._workspace.undoable.clear()
            self.notify(f"Deleted {name}.")
            self.post_message(BankChanged())
            if shelved:
                self._connect(shelved.server)

        def ask(name: str, details: str, delete: Callable[[], None]) -> None:
            run = partial(self._jobs.run, delete, partial(deleted, name))
            confirm(self, f"Delete {name}?", f"{details} This cannot be undone.", "Delete", run)

        shelved = self._shelved.get(self.key or "")
        if shelved and shelved.bank:
            remote = self._shelf.bank(shelved.server, shelved.bank.name)
            facts = counted(shelved.bank.facts, "fact")
            ask(remote.name, f"Its {facts} and its documents are erased for everyone who uses it.", remote.delete_bank)
        elif shelved:
            details = "Nothing more is pushed to it or recalled from it. What it holds stays there."
            forget = partial(self._jobs.run, partial(self._shelf.forget, shelved.server), lambda _: self._show_rows())
            confirm(self, f"Forget {shelved.server.name}?", details, "Forget", forget)
        elif bank := self._chosen:
            details = (
                f"Its {counted(bank.facts, 'fact')} and their turns are erased, and are not read in again. "
                "The transcripts are left alone."
            )
            ask(bank.name, details, lambda: self._workspace.memory.bank_named(bank.name).delete_bank())

    def _connect(self, server: "Server") -> None:
        def ended(problem: str | None) -> None:
            self._connecting.discard(server.address)
            self._show_rows()
            if problem:
                self.notify(problem, severity="error")

        if server.address not in self._connecting:
            self._connecting.add(server.address)
            self._jobs.run(partial(self._shelf.connect, server), ended, ended)
            self._show_rows()

    def _show_rows(self) -> None:
        reading = self._reading
        self._banks = {bank.name: bank for bank in reading.banks}
        self._shelved = {shelved.key: shelved for shelved in self._shelf.rows()}
        rows = {bank.name: self._row(bank, reading) for bank in reading.banks}
        self.show(rows | {key: self._server_row(shelved) for key, shelved in self._shelved.items()})
        current = next((key for key, each in self._shelved.items() if self._is_open(each)), reading.bank.name)
        if not self.has_focus:
            self.point_at(current)

    @property
    def _chosen(self) -> BankSummary | None:
        return self._banks.get(self.key or "")

    def _open(self, name: str) -> None:
        def follow() -> Bank:
            bank = self._workspace.memory.bank_named(name)
            self._workspace.memory.registry.follow(bank.id)
            return bank

        self._jobs.run(follow, lambda bank: self.post_message(self.Opened(bank)), key="open")

    def _row(self, bank: BankSummary, reading: Reading) -> Content:
        state = Content.styled("+ add", "italic")
        if bank.followed:
            state = Content(f"{bank.facts:,} {'↻' if bank.name in reading.behind else '✓'}")
        row = _spread(f"{'▸' if bank.name == reading.bank.name else ' '} {short_name(bank.name)}", state)
        return row if bank.followed else row.stylize("dim")

    def _server_row(self, shelved: Shelved) -> Content:
        server, bank = shelved
        if bank:
            return _spread(
                f"{'▸' if self._is_open(shelved) else ' '}  {short_name(bank.name)}", Content(f"{bank.facts:,} ⇄")
            )
        state = (
            "…" if server.address in self._connecting else "server" if self._shelf.is_connected(server) else "connect"
        )
        return _spread(f"⇄ {server.name}", Content.styled(state, "italic")).stylize("$text-accent")

    def _is_open(self, shelved: Shelved) -> bool:
        remote = self._workspace.remote
        if not (remote and shelved.bank and remote.server.address == shelved.server.address):
            return False
        return remote.name == f"{shelved.bank.name} on {remote.server.name}"


def _spread(label: str, state: Content) -> Content:
    name = Content(printable(label.replace("\n", " ")))
    return Content.assemble(name.truncate(_ROW_CELLS - state.cell_length - 1, ellipsis=True, pad=True), " ", state)

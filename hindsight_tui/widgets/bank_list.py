"""The banks, and the repositories found on disk that could become one."""

from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content
from textual.message import Message

from engine.bank import Bank
from engine.banks.registry import short_name
from engine.values import BankSummary
from hindsight_tui.display import counted, one_line
from hindsight_tui.jobs import Jobs
from hindsight_tui.pulse import Reading
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.workspace import BankChanged, Workspace

_ROW_CELLS = 25


class BankList(Choices):
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("enter", "select", "Open or add", tooltip="Open the bank, or add the repository"),
        Binding("r", "rename", "Rename", tooltip="Rename the bank"),
        Binding("d", "delete", "Delete", tooltip="Delete the bank"),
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

    def summon(self) -> None:
        """On a narrow terminal the list shows only while it has the focus."""
        self.add_class("-summoned")
        self.focus()

    def on_blur(self) -> None:
        if self.app.app_focus and self.screen.focused is not self:
            self.remove_class("-summoned")

    def show_reading(self, reading: Reading) -> None:
        self._banks = {bank.name: bank for bank in reading.banks}
        self.show({bank.name: self._row(bank, reading) for bank in reading.banks})
        if not self.has_focus and reading.bank.name in self._banks:
            self.highlighted = self.get_option_index(reading.bank.name)

    def on_choices_chosen(self, message: Choices.Chosen) -> None:
        self._open(message.key)

    def action_rename(self) -> None:
        from hindsight_tui.screens.dialogs import PromptDialog

        def rename(name: str) -> None:
            registry.rename(registry.find(old), name)

        def answered(name: str | None) -> None:
            if name:
                self._jobs.run(lambda: rename(name), lambda _: self._open(name))

        if self._chosen:
            registry, old = self._workspace.memory.registry, self._chosen.name
            self.app.push_screen(PromptDialog("Rename the bank", value=old), answered)

    def action_delete(self) -> None:
        from hindsight_tui.screens.dialogs import ConfirmDialog

        def deleted(_: None) -> None:
            self._workspace.undoable.clear()
            self.notify(f"Deleted {bank.name}.")
            self.post_message(BankChanged())

        def answered(yes: bool | None) -> None:
            if yes:
                self._jobs.run(lambda: self._workspace.memory.bank_named(bank.name).delete_bank(), deleted)

        if self._chosen:
            bank = self._chosen
            details = (
                f"Its {counted(bank.facts, 'fact')} and their turns are erased, and are not read in again. "
                "The transcripts are left alone. This cannot be undone."
            )
            self.app.push_screen(ConfirmDialog(f"Delete {bank.name}?", details, "Delete"), answered)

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
        name = Content(f"{'▸' if bank.name == reading.bank.name else ' '} {one_line(short_name(bank.name))}")
        row = Content.assemble(name.truncate(_ROW_CELLS - state.cell_length - 1, ellipsis=True, pad=True), " ", state)
        return row if bank.followed else row.stylize("dim")

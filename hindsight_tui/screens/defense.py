"""The rules that screen text before it is stored."""

from collections.abc import Callable
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container
from textual.widgets import Static

from engine.defense.values import PolicyEffect
from engine.desks import defense_of
from engine.settings import load_settings, save_setting
from hindsight_tui.dialogs.rules import PatternDialog, PolicyDialog, TrialDialog
from hindsight_tui.dialogs.simple import PromptDialog, confirm
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import DetailPane
from hindsight_tui.widgets.meter import Meter
from hindsight_tui.widgets.rule_rows import Row, rule_rows
from hindsight_tui.wording.leaks import effect_text
from hindsight_tui.workspace import BankChanged, Workspace

_ROWS_FOR = {
    "switch": ("all", "group", "rule", "pattern", "guard"),
    "block": ("all", "group", "rule", "pattern"),
    "edit": ("pattern",),
    "remove": ("pattern", "harmless"),
}
_OFFER = "Changed for new text. Press a to apply it to what is already stored."


class DefenseView(View):
    HELP = (
        "Redact takes a value out of a message, block drops the message, and off stores it as it is. "
        "Enter opens a group. Leaks reports a secret even when its rule is off."
    )
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("space", "switch", "On/off", tooltip="Switch between redact and off"),
        Binding("B", "block", "Block", tooltip="Switch between block and redact"),
        Binding("a", "apply", "Apply", tooltip="Apply the rules to what is already stored"),
        Binding("n", "add", "Pattern", tooltip="Add your own pattern"),
        Binding("t", "try", "Try", tooltip="Try the rules on some text"),
        Binding("e", "edit", "Edit the pattern", show=False),
        Binding("d", "remove", "Remove the pattern or the harmless value", show=False),
        Binding("h", "harmless", "Mark a value as harmless", show=False),
        Binding("J", "json", "Show or paste Hindsight's memory_defense JSON", show=False),
        Binding("D", "defaults", "Switch between this bank's rules and those for new banks", show=False),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.list = Choices("Rules", classes="pane -list")
        self.pane = DetailPane()
        self._meter = Meter()
        self._offer = Static(_OFFER, id="offer")
        self._defense = defense_of(workspace.bank)
        self._rules = self._defense.rules
        self._rows: dict[str, Row] = {}
        self._opened = {"custom"}

    def compose(self) -> ComposeResult:
        yield Container(self.list, self.pane, classes="split")
        yield self._offer
        yield self._meter

    def enter(self) -> None:
        self.screen.set_focus(self.list)

    def reload(self) -> None:
        def read() -> list[Row]:
            guard = load_settings(self.workspace.memory.home).guard_prompts
            return rule_rows(self._rules.groups(), self._defense.harmless(), guard)

        self.jobs.run(read, self._show_rules, key="rules")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("apply", "try", "add", "defaults"):
            return self.workspace.local is not None and not (action == "apply" and self._on_defaults)
        return action not in _ROWS_FOR or bool(self._row and self._row.kind in _ROWS_FOR[action])

    def key_escape(self) -> None:
        self.list.focus()

    def action_switch(self) -> None:
        if (row := self._row) and row.kind == "guard":
            guard = partial(save_setting, self.workspace.memory.home, "guard_prompts", value=row.state == "off")
            self.jobs.run(guard, lambda _: self.reload())
        elif row:
            self._change(
                partial(self._rules.set_action, row.name, "redact" if row.state in ("off", "mixed") else "off")
            )

    def action_block(self) -> None:
        if row := self._row:
            self._change(partial(self._rules.set_action, row.name, "redact" if row.state == "block" else "block"))

    def action_add(self) -> None:
        self.app.push_screen(PatternDialog(self._rules), self._changed_if)

    def action_edit(self) -> None:
        if row := self._row:
            self.app.push_screen(PatternDialog(self._rules, row.name, row.pattern), self._changed_if)

    def action_remove(self) -> None:
        if (row := self._row) and row.kind == "harmless":
            self._change(partial(self._defense.mark_harmless, row.name, False))
        elif row:
            remove = partial(self._change, partial(self._rules.remove_pattern, row.name))
            confirm(self, f"Remove {row.name}?", row.pattern, "Remove", remove)

    def action_harmless(self) -> None:
        mark = self._defense.mark_value_harmless
        prompt = PromptDialog("A harmless value", "It will be neither redacted nor reported, in any bank.", hidden=True)
        self.app.push_screen(prompt, lambda value: self._change(partial(mark, value)) if value else None)

    def action_try(self) -> None:
        self.app.push_screen(TrialDialog(self._rules))

    def action_json(self) -> None:
        def show(text: str) -> None:
            self.app.push_screen(PolicyDialog(self._rules, text), self._changed_if)

        self.jobs.run(self._rules.export_hindsight, show)

    def action_defaults(self) -> None:
        self._rules = self._defense.rules if self._on_defaults else self._defense.default_rules
        self.list.border_title = "Rules for new banks" if self._on_defaults else "Rules"
        self._offer.display = False
        self.reload()

    def action_apply(self) -> None:
        def run(stage: str, dry_run: bool, then: Callable[[PolicyEffect], None]) -> None:
            work = partial(self._defense.apply_rules, dry_run)
            self._meter.run(stage, work, then, partial(self.notify, severity="error"))

        def ask(effect: PolicyEffect) -> None:
            if not effect.changes_anything:
                applied(effect)
                return
            apply = partial(run, "Applying the rules", False, applied)
            confirm(self, "Apply the rules to what is stored?", effect_text(effect, "To change"), "Apply", apply)

        def applied(effect: PolicyEffect) -> None:
            self._offer.display = False
            self.notify(effect_text(effect, "Changed"))
            self.post_message(BankChanged())

        run("Reading what is stored", True, ask)

    @property
    def _row(self) -> Row | None:
        return self._rows.get(self.list.key or "")

    @property
    def _on_defaults(self) -> bool:
        return self._rules is not self._defense.rules

    def _change(self, work: Callable[[], None]) -> None:
        self.jobs.run(work, lambda _: self._changed_if(True))

    def _changed_if(self, changed: bool | None) -> None:
        if changed:
            self._offer.display = not self._on_defaults and self.workspace.local is not None
            self.reload()

    def _show_rules(self, rows: list[Row]) -> None:
        self._rows = {row.key: row for row in rows}
        shown = (row for row in rows if row.group is None or row.group in self._opened)
        self.list.show({row.key: row.line(opened=row.name in self._opened) for row in shown})
        self._show_detail()

    @on(Choices.Chosen)
    def _open(self) -> None:
        if (row := self._row) and row.kind == "group":
            self._opened ^= {row.name}
            self._show_rules(list(self._rows.values()))
        else:
            self.pane.focus()

    @on(Choices.Moved)
    def _show_detail(self) -> None:
        if row := self._row:
            self.pane.show(row.key, row.title, *row.sections)
        self.refresh_bindings()

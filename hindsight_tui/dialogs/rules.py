"""Trying the rules on some text, writing a pattern, and pasting a policy."""

from functools import partial
from typing import TYPE_CHECKING

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, Static, TextArea

from engine.defense.values import Preview
from hindsight_tui.dialogs.frame import Dialog, captioned
from hindsight_tui.display import editable, from_editable, printable

if TYPE_CHECKING:
    from engine.defense.rulebook import Rulebook
    from engine.remote.rules import ServerRules

    Rules = Rulebook | ServerRules

_SAVE = [Binding("ctrl+s", "accept", "Save")]


class TrialDialog(Dialog[bool]):
    """Shows, as the user types, what would be stored of a sample. The sample is kept nowhere."""

    DEFAULT_CSS = "TrialDialog TextArea { height: 4; }"

    def __init__(self, rules: "Rules", title: str = "Try the rules", verb: str | None = None) -> None:
        super().__init__(title, verb)
        self._rules = rules
        self._sample = TextArea(compact=True, highlight_cursor_line=False)
        self._stored = Static(id="stored")

    def fields(self) -> ComposeResult:
        return captioned({"Sample text": self._sample, "Would be stored as": self._stored})

    def tried_pattern(self) -> str | None:
        return None

    @on(Input.Changed)
    @on(TextArea.Changed)
    def _try(self) -> None:
        work = partial(self._rules.preview, self._sample.text, self.tried_pattern())
        self.jobs.run(work, self._show, self.show_problem, key="preview")

    def _show(self, preview: Preview) -> None:
        self.show_problem("")
        text = "Nothing: the message would be blocked." if preview.blocked else printable(preview.text)
        self._stored.update(Content(text).highlight_regex(r"\[REDACTED:[^\]\s]+\]", style="bold $text-error"))


class PatternDialog(TrialDialog):
    BINDINGS = [*_SAVE]

    def __init__(self, rules: "Rules", name: str = "", pattern: str = "") -> None:
        super().__init__(rules, "Your pattern", "Save (ctrl+s)")
        self._old_name = name
        self._name_field = Input(name, placeholder="customer_id", compact=True)
        self._pattern = Input(editable(pattern), placeholder=r"CUS-\d{8}", compact=True, select_on_focus=False)

    def fields(self) -> ComposeResult:
        about = "Pattern, in RE2's syntax. (?P<value>…) narrows what is redacted"
        yield from captioned({"Name": self._name_field, about: self._pattern})
        yield from super().fields()

    def tried_pattern(self) -> str | None:
        return from_editable(self._pattern.value) or None

    def accept(self) -> None:
        name, pattern = self._name_field.value, self.tried_pattern() or ""

        def save() -> bool:
            with self._rules.together():
                self._rules.add_pattern(name, pattern)
                if self._old_name not in ("", name.strip().lower()):
                    self._rules.remove_pattern(self._old_name)
            return True

        self.jobs.run(save, self.answer, self.show_problem, key="save")


class PolicyDialog(Dialog[bool]):
    DEFAULT_CSS = "PolicyDialog TextArea { height: 13; }"
    BINDINGS = [*_SAVE]

    def __init__(self, rules: "Rules", text: str) -> None:
        super().__init__("Hindsight's memory_defense JSON", "Save (ctrl+s)")
        self._rules = rules
        self._json = TextArea(text, compact=True, highlight_cursor_line=False)

    def fields(self) -> ComposeResult:
        yield Static("Copy these rules to a Hindsight server, or paste a server's here.", classes="lead")
        yield self._json

    def accept(self) -> None:
        work = partial(self._rules.import_hindsight, self._json.text)
        self.jobs.run(work, lambda _: self.answer(True), self.show_problem, key="save")

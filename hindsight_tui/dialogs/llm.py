"""The form that turns the LLM on. It says where text would go as the fields change."""

from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Label, Static

from engine.errors import HindsightError, InvalidInputError
from engine.home import Home
from engine.llm.options import LlmOptions, load_options, save_options
from engine.llm.provider import find_provider
from hindsight_tui.dialogs.frame import Dialog
from hindsight_tui.display import one_line, printable
from hindsight_tui.wording.llm import reach

_FIELDS = {
    "model": ("Model", "auto, claude-code, ollama_chat/qwen3, …"),
    "base_url": ("Base URL", "only for a server of your own"),
    "api_key_env": ("Key's variable", "its name, never the key"),
    "daily_dollars": ("Dollars a day", ""),
    "daily_tokens": ("Tokens a day", ""),
}


class LlmDialog(Dialog[bool]):
    DEFAULT_CSS = """
    LlmDialog .field { height: 1; margin-bottom: 1; }
    LlmDialog .field Label { width: 16; }
    LlmDialog .field Input { width: 1fr; }
    """

    def __init__(self, home: Home, options: LlmOptions) -> None:
        super().__init__("LLM", "Save" if options.enabled else "Turn on")
        self._home = home
        self._reach = Static()
        self._inputs = {
            name: Input(one_line(str(getattr(options, name))), hint, compact=True, id=name)
            for name, (_, hint) in _FIELDS.items()
        }

    def fields(self) -> ComposeResult:
        for name, (caption, _) in _FIELDS.items():
            yield Horizontal(Label(caption), self._inputs[name], classes="field")
        yield self._reach

    @on(Input.Changed)
    def _preview(self) -> None:
        try:
            words = Content(printable(reach(find_provider(load_options(self._home, **self._changes())))))
        except HindsightError as error:
            words = Content.styled(printable(str(error)), "$text-warning")
        self._reach.update(words)

    def accept(self) -> None:
        try:
            changes = self._changes()
            find_provider(load_options(self._home, **changes))
        except HindsightError:
            self.show_problem("Nothing was saved.")
            return
        self.jobs.run(partial(save_options, self._home, **changes), lambda _: self.answer(True), self.show_problem)

    def _changes(self) -> dict[str, Any]:
        typed: dict[str, Any] = {name: field.value.strip() for name, field in self._inputs.items()}
        try:
            typed |= {"daily_dollars": float(typed["daily_dollars"]), "daily_tokens": int(float(typed["daily_tokens"]))}
        except (ValueError, OverflowError):
            raise InvalidInputError("the daily caps must be plain numbers, such as 1.5 and 2000000") from None
        return typed | {"enabled": True}

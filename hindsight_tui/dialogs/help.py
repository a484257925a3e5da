"""The keys that work where the focus is, and anything that is wrong."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode
from textual.screen import Screen
from textual.widgets import Static

from engine.values import Status
from hindsight_tui.dialogs.frame import Dialog
from hindsight_tui.display import counted
from hindsight_tui.widgets.detail_pane import paragraphs, section

Described = tuple[DOMNode, Binding, str]
_KEY_CELLS = 12


def described_bindings(screen: Screen[object]) -> list[Described]:
    """Our own actions that are possible now, each with all its keys. Help and the palette both list these."""
    found: dict[str, Described] = {}
    for node, binding, enabled, _ in screen.active_bindings.values():
        declared = (
            each
            for kind in type(node).__mro__
            if kind.__module__.startswith("hindsight_tui")
            for each in vars(kind).get("BINDINGS", ())
        )
        if enabled and binding.description and any(_same(each, binding) for each in declared):
            key = screen.app.get_key_display(binding)
            _, _, earlier = found.get(binding.action, (node, binding, ""))
            found[binding.action] = node, binding, f"{earlier} {key}".strip()
    return list(found.values())


def _same(declared: Binding, active: Binding) -> bool:
    return (declared.action, declared.description) == (active.action, active.description)


class HelpDialog(Dialog[None]):
    BINDINGS = [
        Binding("question_mark,q", "cancel", show=False),
        Binding("down,j", "scroll(2)", show=False),
        Binding("up,k", "scroll(-2)", show=False),
    ]

    def __init__(self, about: str, bindings: list[Described], status: Status | None) -> None:
        super().__init__("Help", None)
        self._about, self._described, self._status = about, bindings, status

    def fields(self) -> ComposeResult:
        keys = [(keys, binding.tooltip or binding.description) for _, binding, keys in self._described]
        keys += [("↑ ↓ j k", "Move; g and G go to either end"), ("tab", "Next pane")]
        table = Content("\n").join(Content.assemble((key.ljust(_KEY_CELLS), "bold"), does) for key, does in keys)
        sections = [section("Notices", "\n".join(self._notices())), Content(self._about), section("Keys", table)]
        yield Static(paragraphs(*sections))

    def action_scroll(self, lines: int) -> None:
        self.query_one("#fields").scroll_relative(y=lines, animate=False)

    def _notices(self) -> list[str]:
        if not (status := self._status):
            return []
        skipped = [(status.damaged_lines, "damaged line"), (status.unknown_records, "unknown record")]
        return [*status.problems, *(f"{counted(*each)} skipped in the transcripts" for each in skipped if each[0])]

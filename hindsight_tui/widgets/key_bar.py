"""The keys that work now, on the bottom line."""

from textual import events
from textual.content import Content
from textual.screen import Screen
from textual.widget import Widget


class KeyBar(Widget):
    """Textual's Footer mounts a widget for each key, and so lays out the whole screen whenever the focus moves."""

    ALLOW_SELECT = False
    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; background: $footer-background; color: $footer-foreground; }"

    def __init__(self) -> None:
        super().__init__()
        self._keys: list[tuple[str, Content]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, self._read_bindings)

    def render(self) -> Content:
        return Content().join(label for _, label in self._keys)

    def on_click(self, event: events.Click) -> None:
        end = 0
        for key, label in self._keys:
            if event.x < (end := end + label.cell_length):
                self.app.simulate_key(key)
                return

    def on_resize(self) -> None:
        self._read_bindings(self.screen)

    def _read_bindings(self, screen: Screen[object]) -> None:
        keys: dict[str, tuple[str, Content]] = {}
        for _, binding, enabled, _ in screen.active_bindings.values():
            if binding.show and enabled:
                key = (f" {self.app.get_key_display(binding)} ", "bold $footer-key-foreground")
                keys.setdefault(binding.action, (binding.key, Content.assemble(key, f"{binding.description} ")))
        shown = list(keys.values())
        # The last is help, which lists those that do not fit.
        while len(shown) > 1 and sum(label.cell_length for _, label in shown) > self.size.width:
            del shown[-2]
        if shown != self._keys:
            self._keys = shown
            self.refresh()

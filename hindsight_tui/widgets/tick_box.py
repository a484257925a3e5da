"""A checkbox whose state shows without colour."""

from textual.content import Content
from textual.widgets import Checkbox


class TickBox(Checkbox):
    """Textual's own draws an X whether it is on or off."""

    def __init__(self, label: str = "", value: bool = False) -> None:
        super().__init__(label, value, compact=True)

    def render(self) -> Content:
        label = self.label.stylize_before(self.get_visual_style("toggle--label"))
        return Content.assemble("[", ("✓" if self.value else " ", "bold $text-success"), "] ", label)

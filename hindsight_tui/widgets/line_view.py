"""The base of the panes that draw their own lines."""

from textual.geometry import Region, Size
from textual.reactive import Reactive
from textual.scroll_view import ScrollView
from textual.strip import Strip


class LineView(ScrollView, can_focus=True):
    """Its scrollbar always has a place, so new contents never make the screen lay itself out again."""

    DEFAULT_CSS = "LineView { overflow: hidden scroll; }"
    virtual_size = Reactive(Size(0, 0), layout=False, repaint=False)

    def before_lines(self) -> None:
        """For what would take too long to work out again for every line."""

    def render_lines(self, crop: Region) -> list[Strip]:
        if not self.is_attached:  # behind a dialog, Textual goes on drawing what has been removed
            return [Strip.blank(crop.width)] * crop.height
        self.before_lines()
        return super().render_lines(crop)

    def set_line_count(self, count: int) -> None:
        if count != self.virtual_size.height:
            self.virtual_size = Size(0, count)
            self._scroll_update(self.virtual_size)
            if self.styles.is_auto_height:
                self.refresh(layout=True)

"""What the app expects of each of its views."""

from typing import ClassVar

from textual.containers import Vertical

from hindsight_tui.jobs import Jobs
from hindsight_tui.styles import styles_beside
from hindsight_tui.workspace import Workspace


class View(Vertical):
    HELP: ClassVar[str] = ""
    DEFAULT_CSS = styles_beside(__file__)

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(id=id)
        self.workspace = workspace
        self.jobs = Jobs(self)

    def reload(self) -> None:
        """Called on being shown, and whenever the bank changes meanwhile. Keep the cursor where it is."""

    def enter(self) -> None:
        """Takes the focus on being shown. `screen.set_focus` does so before keys that were typed ahead arrive."""
        self.query("*").focus()

    def open_subject(self, subject: str) -> None:
        """Answers a `JumpRequested`."""

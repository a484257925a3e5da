"""Reading knowledge pages, and writing them into a file for agents."""

from functools import partial
from pathlib import Path

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from engine.dates import local_day
from engine.reflect.markdown import export_pages
from engine.reflect.values import Page
from engine.values import Fact
from hindsight_tui.dialogs.simple import PromptDialog
from hindsight_tui.display import counted, glyph, one_line
from hindsight_tui.screens.view import View
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import DetailPane, muted, section
from hindsight_tui.workspace import Workspace

_MOST_SHOWN = 200
_EMPTY = "No pages yet. They hold the decisions, rules and lessons that are current, by topic."
_ABOUT_EXPORT = "The pages go into a marked section of this file, which the next export replaces. The rest is kept."


class PagesPanel(View):
    BINDINGS = [
        Binding("w", "export(True)", "Export all", tooltip="Write every page into CLAUDE.md or another file"),
        Binding("W", "export(False)", "Export only this page", show=False),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.titles = Choices("Pages", classes="pane")
        self.pane = DetailPane()
        self._pages: dict[str, Page] = {}
        self.pane.show(None, "", Content("Loading…"))

    def compose(self) -> ComposeResult:
        yield from (self.titles, self.pane)

    def enter(self) -> None:
        self.screen.set_focus(self.titles)

    def reload(self) -> None:
        self.jobs.run(self._read, self._show, self._show_nothing, key="pages")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "export" or bool(self._pages)

    def action_export(self, everything: bool) -> None:
        title = self.titles.key

        def write(path: Path) -> str:
            pages = [page for page in self._read() if everything or page.title == title]
            export_pages(pages, path.expanduser())
            return f"Wrote {counted(len(pages), 'page')} to {path}."

        def chosen(path: str | None) -> None:
            if path:
                self.jobs.run(partial(write, Path(path)), self.notify)

        self.app.push_screen(PromptDialog("Export to", _ABOUT_EXPORT, str(self._usual_file())), chosen)

    @on(Choices.Moved)
    def _describe(self) -> None:
        if page := self._pages.get(self.titles.key or ""):
            shown = page.facts[:_MOST_SHOWN]
            sections = [
                section(f"{kind.title()}s", Content("\n").join(_entry(fact) for fact in shown if fact.kind == kind))
                for kind in dict.fromkeys(fact.kind for fact in shown)
            ]
            more = len(page.facts) - len(shown)
            self.pane.show(page.title, page.title, *sections, Content(f"{more:,} more are in the export." * bool(more)))

    @on(Choices.Chosen)
    def _go_to_page(self) -> None:
        self.pane.focus()

    def _read(self) -> list[Page]:
        from engine.reflect.pages import all_pages

        return all_pages(self.workspace.bank)

    def _usual_file(self) -> Path:
        local = self.workspace.local
        folders = self.workspace.memory.registry.folders(local.id) if local else []
        # Of several worktrees, the one that the app was started in.
        folder = max(filter(Path.is_dir, folders), key=Path.cwd().is_relative_to, default=Path.cwd())
        names = [name for name in ("CLAUDE.md", "AGENTS.md") if (folder / name).exists()]
        return folder / (names[0] if names else "CLAUDE.md")

    def _show(self, pages: list[Page]) -> None:
        self._pages = {page.title: page for page in pages}
        self.titles.show({p.title: Content.assemble((f"{len(p.facts):>4} ", "dim"), one_line(p.title)) for p in pages})
        if pages:
            self._describe()
        else:
            self._show_nothing(_EMPTY)
        self.refresh_bindings()

    def _show_nothing(self, message: str) -> None:
        self._pages = {}
        self.titles.show({})
        self.pane.show(None, "", muted(message))


def _entry(fact: Fact) -> Content:
    why = f"\n  Why: {one_line(fact.reason)}" if fact.reason else ""
    return Content.assemble(
        f"{glyph(fact)} {one_line(fact.text)}", (f"  {local_day(fact.said_at)}{why}", "$foreground-muted")
    )

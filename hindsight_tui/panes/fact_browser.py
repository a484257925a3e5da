"""A list of facts with a detail pane, and everything that can be done to a fact, wherever it is shown."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from textual import on
from textual.app import ComposeResult, SuspendNotSupported
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from engine.bank import Change
from engine.errors import HindsightError
from engine.values import Detail, Fact, FactFilter
from hindsight_tui.dialogs.simple import confirm
from hindsight_tui.display import counted, fitted, one_line
from hindsight_tui.editor import edit_externally
from hindsight_tui.jobs import Jobs
from hindsight_tui.widgets.detail_pane import DetailPane
from hindsight_tui.widgets.fact_detail import fact_sections, fact_title
from hindsight_tui.widgets.fact_list import FactListView
from hindsight_tui.workspace import BankChanged, JumpRequested, Workspace

_NEED_A_FACT = {"edit", "edit_externally", "delete", "delete_conversation", "copy", "link", "mute", "walk", "purge"}


class FactBrowser(Widget):
    BINDINGS = [
        Binding("enter", "read", "Read", show=False, tooltip="Move between the list and the detail"),
        Binding("e", "edit", "Edit", tooltip="Edit the fact"),
        Binding("E", "edit_externally", "Edit in $EDITOR", show=False),
        Binding("d", "delete", "Delete", tooltip="Delete the fact, or those marked"),
        Binding("D", "delete_conversation", "Delete the fact's conversation", show=False),
        Binding("x", "purge", "Purge", tooltip="Purge a secret in the fact"),
        Binding("y", "copy", "Copy the fact, or those marked", show=False),
        Binding("l", "link", "Link to the marked fact as its replacement, or unlink", show=False),
        Binding("m", "mute", "Mute or unmute the fact for agents", show=False),
        Binding("o", "walk", "Open the fact's entity in the graph", show=False),
        Binding("escape", "back", "Back", show=False, tooltip="Leave the detail, or clear the marks"),
    ]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(classes="split")
        self._workspace = workspace
        self._jobs = Jobs(self)
        self._detail: Detail | None = None
        self.list = FactListView(classes="pane -list")
        self.pane = DetailPane()
        self.explanations: Mapping[str, Content] = {}  # shown under a fact, by its id
        self.instead = "", Content()  # the detail's title and text while there is no fact

    def compose(self) -> ComposeResult:
        yield self.list
        yield self.pane

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return self.pane.has_focus or bool(self.list.marked)
        return action not in _NEED_A_FACT or bool(self.list.count)

    @on(FactListView.Highlighted)
    def _load_detail(self) -> None:
        if (marks := f"{len(self.list.marked)} marked" if self.list.marked else None) != self.list.border_subtitle:
            self.list.border_subtitle = marks
        if fact := self.list.current:
            bare = partial(self._show_detail, Detail(fact, [fact], [], []))
            self._jobs.run(partial(self._workspace.bank.detail, fact.id), self._show_detail, lambda _: bare(), "detail")
        else:
            self._detail = None
            self.pane.show(self.instead, *self.instead)
        if bool(fact) != bool(self._detail):
            self.refresh_bindings()

    def _show_detail(self, detail: Detail) -> None:
        if (fact := self.list.current) and fact.id == detail.fact.id:
            self._detail = detail
            explanation = self.explanations.get(fact.id, Content())
            self.pane.show(fact.id, fact_title(detail.fact), *fact_sections(detail, explanation))

    def action_read(self) -> None:
        (self.list if self.pane.has_focus else self.pane).focus()

    def action_back(self) -> None:
        if not self.pane.has_focus:
            self.list.clear_marks()
        self.list.focus()

    def action_edit(self) -> None:
        from hindsight_tui.dialogs.fact_editor import FactEditor

        if fact := self.list.current:
            editor = FactEditor("Edit the fact", partial(self._workspace.bank.edit, fact.id), fact)
            self.app.push_screen(editor, lambda change: self._changed("Edited.", change) if change else None)

    def action_edit_externally(self) -> None:
        if not (fact := self.list.current):
            return
        edited, problem = None, None
        try:
            with self.app.suspend():
                try:
                    edited = edit_externally(fact.text, fact.reason)
                except HindsightError as error:  # an exception would leave the app suspended
                    problem = str(error)
        except SuspendNotSupported:
            problem = "this terminal cannot run an editor; press e instead"
        if problem:
            self.notify(problem, severity="error")
        elif edited:
            self._jobs.run(partial(self._workspace.bank.edit, fact.id, *edited), partial(self._changed, "Edited."))

    def action_delete(self) -> None:
        facts = self._chosen()

        def delete() -> None:
            self.list.show_leaving(facts)
            work = partial(self._workspace.bank.delete, [fact.id for fact in facts])
            self._jobs.run(work, deleted, refused)

        def deleted(change: Change) -> None:
            self.list.erasing = False
            self._changed(f"Deleted {counted(len(facts), 'fact')}.", change)

        def refused(cause: str) -> None:
            self.list.show_leaving([])
            self.notify(cause, severity="error")

        if self.list.leaving:  # a key held down must not delete what has not been shown yet
            return
        if len(facts) == 1:
            delete()
        elif facts:
            listed = "\n".join(f"· {fitted(one_line(fact.text), 66)}" for fact in facts)
            details = f"You can undo this until you quit.\n\n{listed}"
            confirm(self, f"Delete {len(facts)} facts?", details, "Delete", delete)

    def action_delete_conversation(self) -> None:
        def deleted(_: None) -> None:
            self._workspace.undoable.clear()
            self._changed("Deleted the conversation.")

        def ask(count: int) -> None:
            details = (
                f"Its {counted(count, 'fact')} and all its turns are erased, and are not read in again. "
                "The transcript is left alone. This cannot be undone."
            )
            delete = partial(self._jobs.run, partial(bank.delete_conversation, session), deleted)
            confirm(self, f"Delete conversation {session[:8]}?", details, "Delete", delete)

        if fact := self.list.current:
            bank, session = self._workspace.bank, fact.source.session
            self._jobs.run(lambda: len(bank.facts(FactFilter(session=session))), ask)

    def action_copy(self) -> None:
        facts = self._chosen()
        text = "\n".join(f"{fact.text} (why: {fact.reason})" if fact.reason else fact.text for fact in facts)
        self.app.copy_to_clipboard(text)
        self._jobs.run(partial(_copy_to_system, text), lambda _: self.notify(f"Copied {counted(len(facts), 'fact')}."))

    def action_link(self) -> None:
        if not (fact := self.list.current):
            return
        pair = list(self.list.marked.values())
        pair = [*pair, fact] if len(pair) == 1 else pair
        if not pair and self._detail:
            timeline = self._detail.timeline
            partners = [each for each in timeline if each.id == fact.superseded_by]
            pair = [fact, *(partners or [each for each in timeline if each.superseded_by == fact.id])[-1:]]
        if len({each.id for each in pair}) != 2:
            self.notify("Mark one fact with space, then press l on the fact that replaces it.")
            return
        one, other = pair
        linked = one.superseded_by != other.id and other.superseded_by != one.id
        message = "The later fact now replaces the earlier." if linked else "Unlinked: both facts hold."
        link = partial(self._workspace.bank.link, one.id, other.id)
        self._jobs.run(partial(link, linked), lambda _: self._changed(message, Change(partial(link, not linked))))

    def action_mute(self) -> None:
        if fact := self.list.current:
            message = "Agents get this fact again." if fact.muted else "Muted: the hook leaves this fact out."
            self._jobs.run(
                partial(self._workspace.bank.mute, fact.id, not fact.muted), lambda _: self._changed(message)
            )

    def action_walk(self) -> None:
        if (fact := self.list.current) and fact.entities:
            self.post_message(JumpRequested("graph", fact.entities[0]))
        else:
            self.notify("This fact names no file, symbol, tool or person.")

    def action_purge(self) -> None:
        from hindsight_tui.dialogs.purge_selection import purge_from_fact

        if fact := self.list.current:
            purge_from_fact(self, self._workspace, fact, self.screen.get_selected_text())

    def _chosen(self) -> list[Fact]:
        return list(self.list.marked.values()) or list(filter(None, [self.list.current]))

    def _changed(self, message: str, change: Change | None = None) -> None:
        if change:
            self._workspace.keep_undo(change)
            echoes = f" Its words also left {counted(change.others, 'other fact')}." if change.others else ""
            message += f"{echoes} {change.notice}".rstrip() + " Press u to undo."
        self.list.clear_marks()
        self.notify(message)
        self.post_message(BankChanged())


def _copy_to_system(text: str) -> None:
    """Textual only asks the terminal to copy, which macOS Terminal ignores."""
    import pyperclip

    with suppress(pyperclip.PyperclipException):
        pyperclip.copy(text)

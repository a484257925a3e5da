"""What agents were given and why, and everything else that happened to the bank."""

from functools import partial
from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from engine.inject.activity import Event, recent_events
from hindsight_tui.display import age, agent_name, counted, local_time, one_line
from hindsight_tui.panes.fact_browser import FactBrowser
from hindsight_tui.screens.view import View
from hindsight_tui.styles import styles_beside
from hindsight_tui.widgets.choices import Choices
from hindsight_tui.widgets.detail_pane import muted, paragraphs, section, set_title
from hindsight_tui.widgets.fact_detail import found_by
from hindsight_tui.wording.activity import particulars, summary
from hindsight_tui.workspace import Workspace

_EVENTS = 200
_LONGEST_PROMPT = 1500
_COLOURS = {
    "injected": "$text-success",
    "recalled": "$text-success",
    "silent": "$foreground-muted",
    "retained": "$foreground-muted",
    **dict.fromkeys(("redacted", "blocked", "skipped", "warned"), "$text-warning"),
    **dict.fromkeys(("stopped", "hook failed", "purged"), "$text-error"),
}
_NOTHING_YET = 'Nothing yet. After "hindsight-tui install claude-code", each prompt shows here with what it was given.'


class ActivityView(View):
    HELP = "Pick an event to see its facts; e edits, m mutes and d deletes the one under the cursor."
    DEFAULT_CSS = styles_beside(__file__)
    BINDINGS = [
        Binding("p", "prompts", "Prompts only", tooltip="Show only prompts, or everything"),
        Binding("escape", "events", "Back to the events", show=False),
        *(
            Binding(key, f"on_fact('{action}')", action.title(), tooltip=f"{action.title()} the fact")
            for key, action in (("e", "edit"), ("m", "mute"), ("d", "delete"))
        ),
    ]

    def __init__(self, workspace: Workspace, id: str) -> None:
        super().__init__(workspace, id)
        self.browser = FactBrowser(workspace)
        self.events = Choices("Activity", classes="pane")
        self._known: dict[str, Event] = {}
        self._prompts_only = False

    def compose(self) -> ComposeResult:
        yield self.events
        yield self.browser

    def enter(self) -> None:
        self.screen.set_focus(self.events)

    def reload(self) -> None:
        if bank := self.workspace.local:
            work = partial(recent_events, bank.database, bank.id, _EVENTS, self._prompts_only)
            self.jobs.run(work, self._show_events, key="events")
        else:
            self.events.show_when_empty("Only banks on this machine keep an activity trail.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "on_fact" or bool(self.browser.list.count)

    def action_prompts(self) -> None:
        self._prompts_only = not self._prompts_only
        self.reload()

    def action_events(self) -> None:
        self.enter()

    async def action_on_fact(self, action: str) -> None:
        await self.browser.run_action(action)

    @on(Choices.Chosen)
    def _to_facts(self) -> None:
        self.screen.set_focus(self.browser.list if self.browser.list.count else self.browser.pane)

    def _show_events(self, events: list[Event]) -> None:
        self._known = {event.key: event for event in events}
        set_title(self.events, "Activity · prompts" if self._prompts_only else "Activity")
        self.events.show_when_empty(_NOTHING_YET)
        self.events.show({event.key: _row(event) for event in events})
        self._show_event()

    @on(Choices.Moved)
    def _show_event(self) -> None:
        facts = self.browser.list
        event = self._known.get(self.events.key or "")
        facts.display = bool(event and (event.facts or _gave(event)))
        if event is None:
            self.browser.instead = "", Content()
            facts.show_message("")
            return
        handed = {each["id"]: each for each in event.detail.get("facts", ())} if _gave(event) else {}
        about = _about(event)
        self.browser.explanations = {fact.id: _why(handed.get(fact.id), about) for fact in event.facts}
        self.browser.instead = (event.action.capitalize(), about)
        notes = {fact_id: f"{each['relevance']:.0%}" for fact_id, each in handed.items() if "relevance" in each}
        facts.show_facts(event.key, event.facts, "Its facts have been deleted since.", notes)
        set_title(facts, f"Given · {counted(len(handed), 'fact')}" if handed else "Facts")
        self.refresh_bindings()


def _gave(event: Event) -> bool:
    return event.action in ("injected", "recalled")


def _row(event: Event) -> Content:
    took = event.detail.get("milliseconds")
    return Content.assemble(
        (f"{age(event.at):>4} ", "dim"),
        (f"{event.action:<9} ", _COLOURS.get(event.action, "")),
        ("" if took is None else f"{took:>4} ms ", "dim"),
        summary(event),
    )


def _about(event: Event) -> Content:
    detail, agent = event.detail, event.detail.get("agent")
    if "milliseconds" in detail:
        lines = [
            f"{agent_name(agent or 'MCP')}, conversation {event.subject[:8] or 'unknown'}, {detail['milliseconds']} ms"
        ]
        said = section("Prompt", (event.said or "Not stored: not read yet, deleted, or never sent.")[:_LONGEST_PROMPT])
    else:
        lines, said = [particulars(event)], section("Turn", (event.said or "")[:_LONGEST_PROMPT])
    why = detail.get("why") or ", ".join(detail.get("kinds") or detail.get("rules") or ())
    when = one_line(" · ".join(filter(None, [local_time(event.at, "%Y-%m-%d %H:%M:%S"), *lines])))
    sections = [
        Content("" if event.said or event.facts else summary(event)),
        Content() if event.action == "recalled" else said,
        section("Why", why),
        muted(when),
    ]
    return paragraphs(*sections)


def _why(handed: dict[str, Any] | None, about: Content) -> Content:
    if handed is None or "relevance" not in handed:
        return about
    because = f"{handed['relevance']:.0%} relevant, found by {found_by(handed['ranks'])}"
    return paragraphs(section("Given because", because), about)

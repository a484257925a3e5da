"""Narrowing facts by kind, agent, conversation and date."""

from dataclasses import replace
from typing import TypeVar

from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Input, Select

from engine.dates import local_day, parse_moment
from engine.errors import InvalidInputError
from engine.values import KINDS, ConversationSummary, FactFilter, Kind
from hindsight_tui.dialogs.frame import Dialog, captioned
from hindsight_tui.display import agent_name, fitted, one_line

Value = TypeVar("Value", bound=str)
_MOST_CONVERSATIONS = 500


class FilterDialog(Dialog[FactFilter]):
    def __init__(self, wanted: FactFilter, conversations: list[ConversationSummary]) -> None:
        super().__init__("Filter", "Apply")
        self._wanted = wanted
        agents = {each.agent: agent_name(each.agent) for each in conversations}
        sessions = {
            each.session: f"{local_day(each.last_said_at)}  {fitted(one_line(each.opening), 52)}"
            for each in conversations[:_MOST_CONVERSATIONS]
        }
        kinds: dict[Kind, str] = {kind: kind.title() for kind in KINDS}
        self._kind = _choice(kinds, next(iter(wanted.kinds), None))
        self._agent = _choice(agents, wanted.agent)
        self._session = _choice(sessions, wanted.session)
        since = local_day(wanted.since) if wanted.since else ""
        until = local_day(wanted.until - 1) if wanted.until else ""
        self._since = Input(since, "2027-01-31, or 7d for a week ago", compact=True)
        self._until = Input(until, "that day included", compact=True)

    def fields(self) -> ComposeResult:
        yield from captioned({"Kind": self._kind, "Agent": self._agent, "Conversation": self._session})
        yield from captioned({"Since": self._since, "Until": self._until})

    def accept(self) -> None:
        try:
            since = parse_moment(self._since.value) if self._since.value.strip() else None
            until = parse_moment(self._until.value, end_of_day=True) if self._until.value.strip() else None
        except InvalidInputError as error:
            self.show_problem(str(error))
            return
        kinds = (self._kind.selection,) if self._kind.selection else ()
        agent, session = self._agent.selection, self._session.selection
        self.answer(replace(self._wanted, kinds=kinds, agent=agent, session=session, since=since, until=until))


def _choice(labels: dict[Value, str], value: Value | None) -> Select[Value]:
    options = [(Content(one_line(label)), key) for key, label in labels.items()]
    return Select(options, prompt="Any", value=value if value and value in labels else Select.NULL, compact=True)

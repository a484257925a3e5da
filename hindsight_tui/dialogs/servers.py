"""Saving a server, and sharing a bank through one."""

from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.content import Content
from textual.widgets import Checkbox, Input, Label, Select, Static

from engine.errors import InvalidInputError
from engine.home import Home
from engine.local_bank import LocalBank
from engine.progress import Progress
from engine.remote import sharing
from engine.remote.bank import RemoteBank
from engine.remote.client import Client
from engine.remote.servers import TOKEN_VARIABLE, Server, save_server
from engine.store.remote_tables import ShareRow
from hindsight_tui.dialogs.frame import Dialog, captioned
from hindsight_tui.display import counted, one_line
from hindsight_tui.widgets.meter import Meter
from hindsight_tui.widgets.tick_box import TickBox


class ServerDialog(Dialog[Server]):
    def __init__(self, home: Home) -> None:
        super().__init__("Add a Hindsight server", "Connect")
        self._home = home
        self._inputs = {
            "Address": Input(placeholder="http://localhost:8888", compact=True),
            "Name": Input(placeholder="its host's", compact=True),
            "Tenant": Input(placeholder="default", compact=True),
            "Environment variable that holds its token": Input(placeholder=TOKEN_VARIABLE, compact=True),
        }

    def fields(self) -> ComposeResult:
        return captioned(self._inputs)

    def accept(self) -> None:
        address, name, tenant, variable = (field.value.strip() or None for field in self._inputs.values())
        save = partial(save_server, self._home, name, address or "", tenant, variable)
        self.jobs.run(save, self.answer, self.show_problem, key="save")


class ShareDialog(Dialog[str]):
    """Opens on Cancel, since accepting sends text off the machine. The answer says what was done."""

    AUTO_FOCUS = "#cancel"

    def __init__(self, bank: LocalBank, servers: list[Server]) -> None:
        super().__init__(f"Share {bank.name}", "Apply")
        self._bank, self._servers = bank, {server.address: server for server in servers}
        self._bank_name = Input(one_line(bank.name), compact=True, select_on_focus=False)
        self._now = TickBox("Push its screened conversations now", True)
        self._watch = TickBox("Push every later change, while watching")
        self._recall = TickBox("Agents recall from the server: each prompt goes there")
        self._meter = Meter()
        options = [(Content(one_line(f"{each.name}  {each.address}")), each.address) for each in servers]
        self._server: Select[str] = Select(options, allow_blank=False, compact=True)

    def fields(self) -> ComposeResult:
        yield Static("Whoever can read that bank will see all that was said in this one.", classes="lead")
        yield from captioned({"Server": self._server, "Its bank": self._bank_name})
        yield from (Label(), self._now, self._watch, self._recall, self._meter)

    def on_mount(self) -> None:
        def show(rows: list[ShareRow | None]) -> None:
            push, recall = rows
            self._watch.value, self._recall.value = bool(push and push.watching), recall is not None
            if (last := push or recall) and last.address in self._servers:
                self._server.value, self._bank_name.value = last.address, last.remote_bank

        share_of = partial(sharing.share_of, self._bank.database, self._bank.id)
        self.jobs.run(lambda: [share_of("push"), share_of("recall")], show)

    @on(Checkbox.Changed)
    def _watching_starts_with_a_push(self) -> None:
        self._now.disabled = self._watch.value
        self._now.value |= self._watch.value

    def accept(self) -> None:
        server, name = self._servers[str(self._server.value)], self._bank_name.value.strip()
        work = partial(self._share, server, name, self._now.value, self._watch.value, self._recall.value)
        self._meter.run("Connecting", work, self.answer, self.show_problem)

    def _share(self, server: Server, name: str, now: bool, watch: bool, recall: bool, progress: Progress) -> str:
        database, bank_id, outcome = self._bank.database, self._bank.id, "Saved."
        if not name:
            raise InvalidInputError("name the server's bank")
        remote = RemoteBank(database, Client(server), name, exact=True)
        # Stopping comes first, so that it works while the server is down.
        if not watch:
            sharing.stop_watching(database, bank_id)
        if not recall:
            sharing.stop_recalling(database, bank_id)
        if now:
            pushed = sharing.push_now(database, bank_id, remote, watch, progress)
            refused = f" {len(pushed.refused):,} refused: {pushed.refused[0]}" if pushed.refused else ""
            outcome = f"Pushed {counted(pushed.sent, 'conversation')} to {remote.name}.{refused}"
        if recall:
            sharing.start_recalling(database, bank_id, remote)
        return outcome

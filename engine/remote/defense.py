"""Memory Defense for a bank on a server, in the shape of `Defense`. Any method may wait for the network."""

import time
from typing import NoReturn

from sqlalchemy import update
from sqlmodel import select

from engine.defense import findings
from engine.defense.catalog import rule_named
from engine.defense.detect.match import Match
from engine.defense.knowledge import Knowledge
from engine.defense.policies import announce_change
from engine.defense.purge.plan import shreds, typed_match
from engine.defense.values import Exposure, Finding, HarmlessValue, Place, PlannedValue, PurgePlan, PurgeReport, Trouble
from engine.errors import InvalidInputError, NotFoundError
from engine.progress import Progress, quietly
from engine.remote.audit import Audit, Copy, Quarry
from engine.remote.bank import RemoteBank
from engine.remote.erasing import Erasing
from engine.remote.outgoing import NO_BANK
from engine.remote.records import Record
from engine.remote.remains import remains
from engine.remote.rules import NoDefaultRules, ServerRules
from engine.store.changes import record_event
from engine.store.facts import among
from engine.store.leak_tables import SecretRow


class ServerDefense:
    """Findings live in memory. Only of a value that the user acts on is anything kept: its mask and fingerprints."""

    def __init__(self, bank: RemoteBank) -> None:
        self._bank = bank
        self._database = bank.database
        self._audit: Audit | None = None
        self._copies: dict[str, list[Copy]] = {}
        self._seen: set[str] = set()
        self.rules = ServerRules(bank)
        self.default_rules = NoDefaultRules(bank)

    def apply_rules(self, dry_run: bool = False, progress: Progress = quietly) -> NoReturn:
        raise InvalidInputError("a Hindsight server never applies its rules to what it has stored; scan it, then purge")

    def scan(self, progress: Progress = quietly) -> None:
        self._scan(Knowledge(self._database), progress)

    def findings(self) -> list[Finding]:
        audit, copies = self._audit, self._copies
        if audit is None:
            return []
        with self._database.reading() as connection:
            known = {row.id: row for row in connection.execute(select(SecretRow).where(among(SecretRow.id, copies)))}
        listed = []
        for secret_id, held in copies.items():
            secret, row = audit.knowledge.secrets[secret_id], known.get(secret_id)
            places = sorted({_place(audit, copy.record): None for copy in held}, key=lambda place: -place.at)
            rule = rule_named(secret.rule)
            named = (secret_id[: findings.SHOWN_ID], secret.rule, rule.title, secret.preview, secret.certain)
            state = (secret.followed, places[-1].at, places[0].at, secret_id in self._seen)
            rotated_at, purged_at = (row.rotated_at, row.purged_at) if row else (None, None)
            if not (row and row.harmless):
                listed.append(Finding(*named, *state, rotated_at, purged_at, rule.revoke, tuple(places)))
        return sorted(listed, key=lambda each: (bool(each.rotated_at), not each.certain, -each.last_seen, each.id))

    def finding(self, finding_id: str) -> Finding:
        secret_id = self._full_id(finding_id)
        return next(finding for finding in self.findings() if secret_id.startswith(finding.id))

    def unscanned(self) -> list[Trouble]:
        return self._audit.unread if self._audit else []

    def unseen(self) -> int:
        return len(self._copies.keys() - self._seen)

    def mark_seen(self) -> None:
        self._seen.update(self._copies)

    def context(self, finding_id: str, place: Place) -> str | None:
        held, audit = self._copies[self._full_id(finding_id)], self._scanned()
        return next((audit.context(copy) for copy in held if _place(audit, copy.record) == place), None)

    def reveal(self, finding_id: str) -> str:
        return self._values([self._full_id(finding_id)])[0].value.decode(errors="replace")

    def exposure(self, finding_id: str, progress: Progress = quietly) -> Exposure:
        return Exposure((), (), (), searched=False)

    def mark_rotated(self, finding_id: str, rotated: bool = True) -> None:
        self._remember(self._values([secret_id := self._full_id(finding_id)]))
        with self._database.writing() as connection:
            findings.set_rotated(connection, NO_BANK, secret_id, time.time() if rotated else None)

    def mark_harmless(self, finding_id: str, harmless: bool = True) -> None:
        if harmless:
            self._remember(self._values([self._full_id(finding_id)]))
        with self._database.writing() as connection:
            findings.set_harmless(connection, NO_BANK, findings.full_id(connection, finding_id), harmless)

    def mark_value_harmless(self, value: str) -> NoReturn:
        raise InvalidInputError("a harmless value is marked on this machine; leave out --remote and --api-url")

    def harmless(self) -> list[HarmlessValue]:
        with self._database.reading() as connection:
            return findings.harmless_values(connection)

    def plan_purge(self, finding_ids: list[str] | None = None, progress: Progress = quietly) -> PurgePlan:
        """Scans first. With no ids, plans for every finding."""
        self.scan(progress)
        chosen = list(self._copies if finding_ids is None else dict.fromkeys(map(self._full_id, finding_ids)))
        values = [copy.match for secret_id in chosen for copy in self._copies[secret_id]]
        return self._plan(Quarry(self._scanned(), chosen, values))

    def plan_value_purge(self, value: str, progress: Progress = quietly) -> PurgePlan:
        knowledge = Knowledge(self._database)
        typed = typed_match(knowledge, value)
        return self._plan(Quarry(Audit(self._bank, knowledge, progress), [typed.secret_id], [typed]), value.strip())

    def purge(
        self, plan: PurgePlan, transcripts: bool, shred: bool = False, progress: Progress = quietly
    ) -> PurgeReport:
        """The report is of a second scan, made afterwards."""
        if plan.shreds and not shred:
            raise InvalidInputError("that value is so short or common that purging it needs a second confirmation")
        if not plan.values:
            return PurgeReport((), (), 0, 0, 0, (), (), (), server=self._bank.name)
        quarry, erasing = plan.work
        # First, so that an interrupted purge can still find bare copies, and no push brings the value back.
        self._remember(quarry.values, quarry.audit.knowledge, purged=True)
        erasing.run(progress)
        after = Quarry(self._scan(quarry.audit.knowledge, progress), quarry.secret_ids, quarry.values)
        searched = len(after.audit.records), sum(len(t.words) for r in after.audit.records for t in r.texts())
        return PurgeReport(plan.values, (), 0, *searched, *remains(after, erasing), (), server=self._bank.name)

    def _scan(self, knowledge: Knowledge, progress: Progress) -> Audit:
        audit = Audit(self._bank, knowledge, progress)
        self._copies, self._audit = audit.copies(), audit
        return audit

    def _scanned(self) -> Audit:
        return self._audit or self._scan(Knowledge(self._database), quietly)

    def _plan(self, quarry: Quarry, typed: str | None = None) -> PurgePlan:
        copies, values = quarry.audit.copies(quarry.find), []
        for secret_id in quarry.secret_ids:
            secret = quarry.audit.knowledge.secrets[secret_id]
            rule, records = rule_named(secret.rule), {id(copy.record) for copy in copies.get(secret_id, ())}
            shown = secret_id[: findings.SHOWN_ID], rule.title, secret.preview, rule.revoke, secret.followed
            values.append(PlannedValue(*shown, len(records), 0))
        erasing = Erasing(self._bank, quarry)
        common = typed is not None and shreds(typed, values[0].in_memory)
        warnings = tuple(erasing.consequences()) if values else ()
        return PurgePlan(
            tuple(values), (), (), (), common, (quarry, erasing), server=self._bank.name, warnings=warnings
        )

    def _full_id(self, finding_id: str) -> str:
        self._scanned()
        start = finding_id.strip().lower()
        found = [secret_id for secret_id in self._copies if start and secret_id.startswith(start)]
        if not found:
            raise NotFoundError(f"no finding on {self._bank.server.name} has that id; scan it to see ids")
        if len(found) > 1:
            raise InvalidInputError("several findings have an id that starts that way; give more of it")
        return found[0]

    def _values(self, secret_ids: list[str]) -> list[Match]:
        if values := [copy.match for each in secret_ids for copy in self._copies[each] if copy.match.value]:
            return sorted(values, key=lambda match: -len(match.value))
        raise NotFoundError("no whole copy of that value is left")

    def _remember(self, values: list[Match], scanned: Knowledge | None = None, purged: bool = False) -> None:
        secrets, fresh = (scanned or self._scanned().knowledge).secrets, Knowledge(self._database)
        secret_ids = {fresh.learn(match, secrets[match.secret_id].followed).secret_id for match in values}
        with self._database.writing() as connection:
            fresh.save(connection)
            if purged:
                marks = {"purged_at": time.time(), "seen": True, "harmless": False}
                connection.execute(update(SecretRow).where(among(SecretRow.id, secret_ids)), marks)
                announce_change(connection)
                for secret_id in secret_ids:
                    shown, server = secret_id[: findings.SHOWN_ID], self._bank.server.address
                    record_event(connection, None, "purged on a server", shown, server=server)


def _place(audit: Audit, record: Record) -> Place:
    document = record.body.get("document_id")
    path = f"{record.id} (document {document})" if document else record.id
    return Place(audit.masked(path), 0, record.kind, record.at, True)

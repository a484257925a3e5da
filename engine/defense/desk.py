"""All that a front end can ask of Memory Defense. Listing is quick; whatever takes `progress` belongs in a worker."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from engine.banks.registry import Registry
from engine.defense import findings
from engine.defense.rulebook import Rulebook
from engine.defense.values import Exposure, Finding, HarmlessValue, Place, PolicyEffect, PurgePlan, PurgeReport, Trouble
from engine.errors import InvalidInputError, NotFoundError
from engine.progress import Progress, quietly
from engine.store.database import Database

if TYPE_CHECKING:
    from engine.defense.detect.match import Match
    from engine.service.service import Service


class Defense:
    """With `all_repos`, scans, findings and purges cover every repository instead of this bank's."""

    def __init__(self, database: Database, bank_id: int, service: "Service", all_repos: bool = False) -> None:
        self._database = database
        self._bank_id = bank_id
        self._service = service
        self._all_repos = all_repos
        self._registry = Registry(database)
        self.rules = Rulebook(database, bank_id)
        self.default_rules = Rulebook(database, None)

    def apply_rules(self, dry_run: bool = False, progress: Progress = quietly) -> PolicyEffect:
        """Applies the bank's rules to what it has already stored: tightened ones erase, loosened ones restore."""
        from engine.defense.enforcement import enforce
        from engine.defense.knowledge import Knowledge
        from engine.defense.memory_scan import scan_memory

        transcripts = self._registry.transcripts(self._database.home.roots).get(self._bank_id, [])
        effect = enforce(self._database, self._bank_id, transcripts, dry_run, progress)
        if effect.changes_anything and not dry_run:
            scan_memory(Knowledge(self._database), self._bank_id)
            self._service.compact(self._bank_id)
        return effect

    def scan(self, progress: Progress = quietly) -> None:
        from engine.defense.scan import scan_thoroughly

        roots = self._database.home.roots
        found = self._registry.transcripts(roots)
        transcripts = {bank_id: found.get(bank_id, []) for bank_id in self._banks()}
        scan_thoroughly(self._database, transcripts, roots, progress, everything=self._all_repos)

    def findings(self) -> list[Finding]:
        return findings.list_findings(self._database, self._banks())

    def finding(self, finding_id: str) -> Finding:
        secret_id = self._full_id(finding_id)
        for finding in self.findings():
            if secret_id.startswith(finding.id):
                return finding
        raise NotFoundError("no copy of that value is known here")

    def unscanned(self) -> list[Trouble]:
        """Files that could not be read to the end. While there are any, having no findings proves nothing."""
        banks = self._banks()
        with self._database.reading() as connection:
            return findings.unscanned(connection, banks)

    def unseen(self) -> int:
        with self._database.reading() as connection:
            return findings.count_unseen(connection, self._bank_id)

    def mark_seen(self) -> None:
        with self._database.writing() as connection:
            findings.mark_seen(connection, self._bank_id)

    def context(self, finding_id: str, place: Place) -> str | None:
        """The masked text around one place, or None if it is no longer there. Loads the detectors."""
        from engine.defense.knowledge import Knowledge
        from engine.defense.places import context

        return context(Knowledge(self._database), self._full_id(finding_id), place, self._bank_id)

    def reveal(self, finding_id: str) -> str:
        return self._match(finding_id).value.decode(errors="replace")

    def exposure(self, finding_id: str, progress: Progress = quietly) -> Exposure:
        from engine.defense.exposure import find_exposure
        from engine.defense.fingerprints import followed_parts

        folders = [folder for bank_id in self._banks() for folder in self._registry.folders(bank_id)]
        return find_exposure(folders, followed_parts(self._match(finding_id))[0], progress)

    def mark_rotated(self, finding_id: str, rotated: bool = True) -> None:
        with self._database.writing() as connection:
            secret_id = findings.full_id(connection, finding_id)
            findings.set_rotated(connection, self._bank_id, secret_id, time.time() if rotated else None)

    def mark_harmless(self, finding_id: str, harmless: bool = True) -> None:
        """In every bank. A harmless value is neither redacted nor reported."""
        with self._database.writing() as connection:
            findings.set_harmless(connection, self._bank_id, findings.full_id(connection, finding_id), harmless)

    def mark_value_harmless(self, value: str) -> None:
        from engine.defense.catalog import TYPED
        from engine.defense.detect.match import Match, as_bytes
        from engine.defense.knowledge import Knowledge

        if not (raw := as_bytes(value.strip())):
            raise InvalidInputError("the value is empty")
        knowledge = Knowledge(self._database)
        matches = knowledge.detect(raw, self._bank_id) or [knowledge.learn(Match(0, len(raw), TYPED, raw))]
        with self._database.writing() as connection:
            knowledge.save(connection)
            for match in matches:
                findings.set_harmless(connection, self._bank_id, match.secret_id, True)

    def harmless(self) -> list[HarmlessValue]:
        with self._database.reading() as connection:
            return findings.harmless_values(connection)

    def plan_purge(self, finding_ids: list[str] | None = None, progress: Progress = quietly) -> PurgePlan:
        """Scans first. With no ids, plans for every finding."""
        from engine.defense.purge.plan import plan_findings

        self.scan(progress)
        chosen = [finding.id for finding in self.findings()] if finding_ids is None else finding_ids
        plan = plan_findings(self._database, list(dict.fromkeys(map(self._full_id, chosen))), self._banks(), progress)
        unscanned = self.unscanned() if finding_ids is None else []
        warnings = tuple(
            f"{trouble.path} was not scanned, and may hold more: {trouble.reason}" for trouble in unscanned
        )
        return replace(plan, unscanned=tuple(unscanned), warnings=warnings)

    def plan_value_purge(self, value: str, progress: Progress = quietly) -> PurgePlan:
        """For text that the user typed or selected. It is searched for in every repository."""
        from engine.defense.purge.plan import plan_value

        return plan_value(self._database, value, self._banks(), progress)

    def purge(
        self, plan: PurgePlan, transcripts: bool, shred: bool = False, progress: Progress = quietly
    ) -> PurgeReport:
        """`shred` is the second confirmation that `plan.shreds` asks for. Check the report's failures."""
        from engine.defense.purge.run import run_purge

        if plan.shreds and not shred:
            raise InvalidInputError("that value is so short or common that purging it needs a second confirmation")
        return run_purge(plan, self._service, transcripts, progress)

    def _banks(self) -> list[int]:
        others = self._registry.names().keys() - {self._bank_id} if self._all_repos else ()
        return [self._bank_id, *others]

    def _full_id(self, finding_id: str) -> str:
        with self._database.reading() as connection:
            return findings.full_id(connection, finding_id)

    def _match(self, finding_id: str) -> "Match":
        from engine.defense.knowledge import Knowledge
        from engine.defense.places import whole_matches

        secret_id = self._full_id(finding_id)
        with self._database.reading() as connection:
            places = findings.places_of(connection, secret_id)
        for match in whole_matches(Knowledge(self._database), secret_id, places, self._bank_id):
            return match
        raise NotFoundError("no whole copy of that value is left")

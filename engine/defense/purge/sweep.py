"""Locates a purge's values in every bank and every agent's file."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from engine.banks.registry import Registry
from engine.defense.detect.match import Finder
from engine.defense.files.documents import UnreadableError, documents
from engine.defense.files.inventory import USERS_OWN, AgentFile
from engine.defense.files.listing import list_files, stamp
from engine.defense.files.overwrite import SealedEdit
from engine.defense.files.sieve import Sieve
from engine.defense.memory_scan import memory_path
from engine.defense.purge.target import Target
from engine.defense.stored import Survey, bank_ids, survey
from engine.progress import Progress


@dataclass
class Located:
    stamp: str
    edits: list[SealedEdit] = field(default_factory=list)
    copies: Counter[str] = field(default_factory=Counter)
    problem: str | None = None


class Sweep:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._database = target.knowledge.database
        self.files: dict[AgentFile, Located] = {}
        self._sieves: dict[Finder, Sieve] = {}

    def in_memory(self) -> Iterator[tuple[int, Finder, Survey]]:
        for bank_id in bank_ids(self._database):
            find = self.target.finder(memory_path(bank_id), bank_id)
            if self.target.may_be_in(memory_path(bank_id)) and (found := survey(self._database, bank_id, find)):
                yield bank_id, find, found

    def in_files(self, progress: Progress) -> dict[AgentFile, Located]:
        """Those that hold a value and may be changed. A file is read again only if it has changed since last time."""
        roots = self._database.home.roots
        transcripts = Registry(self._database).transcripts(roots)
        present = list_files(self._database, transcripts, roots, costly=True, everything=True)
        wanted = {file: status for file, status in present.items() if self.target.may_be_in(file.path)}
        known, self.files = self.files, {}
        for done, (file, status) in enumerate(wanted.items()):
            progress("Searching the agents' files", done, len(wanted))
            unchanged = file in known and known[file].stamp == stamp(file, status)
            self.files[file] = known[file] if unchanged else self._locate(file, status)
        return {file: located for file, located in self.files.items() if located.copies and file.kind != USERS_OWN}

    def _locate(self, file: AgentFile, status: os.stat_result) -> Located:
        located = Located(stamp(file, status))
        find = self.target.finder(file.path, file.bank_id)
        try:
            for document, _ in self._sieves.setdefault(find, Sieve.of(find)).sift(documents(file)):
                edits, matches = document.locate(find)
                located.copies.update(match.secret_id for match in matches)
                for start, end, thinking in edits:
                    seal = self.target.knowledge.hasher.digest(document.raw[start:end])
                    located.edits.append(SealedEdit(document.position + start, document.position + end, thinking, seal))
        except FileNotFoundError:
            return Located("")
        except UnreadableError as error:
            located.problem = str(error)
        return located

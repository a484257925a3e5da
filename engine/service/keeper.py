"""Brings banks' indexes up to the store, in stages, and answers from them. Only the lease holder has one."""

import threading
import time
from dataclasses import dataclass, field

from sqlalchemy import update
from sqlmodel import col, select

from engine.curate.links import infer_successors
from engine.progress import Progress, quietly
from engine.recall.encoder import DEFAULT_MODEL, Encoder
from engine.recall.index import BankIndex
from engine.recall.vectors import embed_pending, pending_count
from engine.retain.refine import refine
from engine.service.model_slot import ModelSlot, model_name
from engine.store.database import Database
from engine.store.meta import write_meta
from engine.store.tables import BankRow
from engine.values import Query, Recalled

_FACTS_AT_ONCE = 96
_BATCHES_BETWEEN_INDEXING = 20
_OPEN_CHROMAS = 3  # each costs memory and threads


@dataclass
class _Kept:
    index: BankIndex
    writing: threading.Lock = field(default_factory=threading.Lock)  # held for each step, so new keywords slip in
    settling: threading.Lock = field(default_factory=threading.Lock)  # held from the first stage to the last
    opened: bool = False
    used_at: float = 0


class Keeper:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._banks: dict[int, _Kept] = {}
        self._opening = threading.Lock()
        self.model = ModelSlot(database.home)

    def recall(self, bank_id: int, query: Query) -> Recalled:
        return self._kept(bank_id).index.recall(query, self.model.ready() if "semantic" in query.strategies else None)

    def index_keywords(self, bank_id: int, progress: Progress = quietly, wait: bool = True) -> None:
        kept = self._kept(bank_id)
        if kept.writing.acquire(blocking=wait):
            try:
                kept.index.catch_up_keywords(progress)
                kept.opened = True
            finally:
                kept.writing.release()

    def index_vectors(self, bank_id: int, model: str, progress: Progress = quietly) -> None:
        kept, more = self._kept(bank_id), True
        while more:
            with kept.writing:
                more = kept.index.catch_up_vectors(model, progress)
            time.sleep(0.001)  # a lock is not fair: this lets in whoever waits for it
        for idle in sorted(self._banks.copy().values(), key=lambda each: each.used_at)[:-_OPEN_CHROMAS]:
            if idle.writing.acquire(blocking=False):
                try:
                    idle.index.close()
                finally:
                    idle.writing.release()

    def refresh(self, bank_id: int) -> None:
        """For a recall that cannot wait: it writes nothing and downloads nothing."""
        self._kept(bank_id).index.refresh(self.model.ready())

    def is_open(self, bank_id: int) -> bool:
        return self._kept(bank_id).opened

    def settle(self, bank_id: int, progress: Progress, insist: bool = False) -> None:
        """Keywords first, since they are quick; then whatever needs the model, newest first."""
        kept = self._kept(bank_id)
        with kept.settling:
            self.index_keywords(bank_id, progress)
            encoder = self.model.fetch(progress, insist)
            name = model_name(self._database.home)
            revision = None
            # Each stage can change facts, and so can other processes, so go round until nothing has.
            while revision != (revision := self._revision(bank_id)):
                refine(self._database, bank_id, encoder.embed if encoder and name == DEFAULT_MODEL else None, progress)
                self.index_keywords(bank_id, progress)
                if encoder:
                    self._embed(bank_id, encoder, progress)
                    infer_successors(self._database, bank_id)
                self.compact(bank_id)
                if encoder:
                    self.index_vectors(bank_id, name, progress)
            with self._database.writing() as connection:
                connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(indexed_revision=revision))
                write_meta(connection, "model problem", self.model.problem or "")

    def compact(self, bank_id: int) -> None:
        kept = self._kept(bank_id)
        with kept.writing:
            kept.index.compact(model_name(self._database.home))

    def close(self) -> None:
        for kept in self._banks.values():
            with kept.writing:
                kept.index.close()

    def _embed(self, bank_id: int, encoder: Encoder, progress: Progress) -> None:
        with self._database.reading() as connection:
            total = pending_count(connection, bank_id, encoder.name)
        done = 0
        for batch in range(1, -(-total // _FACTS_AT_ONCE) + 1):
            progress("Embedding facts", done, total)
            done += embed_pending(self._database, bank_id, encoder, _FACTS_AT_ONCE)
            if batch % _BATCHES_BETWEEN_INDEXING == 0:
                self.index_vectors(bank_id, encoder.name, progress)

    def _kept(self, bank_id: int) -> _Kept:
        with self._opening:
            if bank_id not in self._banks:
                self._banks[bank_id] = _Kept(BankIndex(self._database, bank_id, owner=True))
            self._banks[bank_id].used_at = time.monotonic()
            return self._banks[bank_id]

    def _revision(self, bank_id: int) -> int:
        with self._database.reading() as connection:
            return int(connection.scalars(select(BankRow.revision).where(BankRow.id == bank_id)).one())

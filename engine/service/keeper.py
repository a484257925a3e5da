"""Brings banks' indexes up to the store, in stages, and answers from them. Only the lease holder has one."""

import threading
import time
from dataclasses import dataclass, field

from sqlalchemy import update
from sqlmodel import col, select

from engine.progress import Progress, quietly
from engine.recall.encoder import Encoder
from engine.recall.index import BankIndex
from engine.retain.refine import refine
from engine.service.model_slot import ModelSlot, model_name
from engine.service.model_work import apply_model
from engine.store.database import Database
from engine.store.meta import write_meta
from engine.store.tables import BankRow
from engine.values import Query, Recalled

_REFRESH_SECONDS = 5  # during a long import, so that recall finds what is done so far
_OPEN_CHROMAS = 3  # each costs memory and threads


@dataclass
class _Kept:
    index: BankIndex
    writing: threading.Lock = field(default_factory=threading.Lock)  # held for each step, so new keywords slip in
    settling: threading.Lock = field(default_factory=threading.Lock)  # held from the first stage to the last
    opened: bool = False
    used_at: float = 0


class Keeper:
    def __init__(self, database: Database, model: ModelSlot) -> None:
        self._database = database
        self._banks: dict[int, _Kept] = {}
        self._opening = threading.Lock()
        self.model = model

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

    def refresh(self, bank_id: int) -> None:
        """For a recall that cannot wait: it writes nothing and downloads nothing."""
        self._kept(bank_id).index.refresh(self.model.ready())

    def is_open(self, bank_id: int) -> bool:
        return self._kept(bank_id).opened

    def settle(self, bank_id: int, progress: Progress, insist: bool = False) -> None:
        """Keywords first, since they are quick; then whatever needs the model; and Chroma, which only saves time."""
        kept = self._kept(bank_id)
        while True:
            # Let go between Chroma's steps: filling it takes a minute in a large bank, and nothing need wait for that.
            with kept.settling:
                self.index_keywords(bank_id, progress)
                encoder = self.model.fetch(progress, insist)
                self._work_off(bank_id, encoder, progress)
                if not (encoder and self._mirror_some(kept, encoder, progress)):
                    return
            time.sleep(0.001)  # a lock is not fair: this lets in whoever waits for it

    def compact(self, bank_id: int) -> None:
        kept = self._kept(bank_id)
        with kept.writing:
            kept.index.compact(model_name(self._database.home))

    def close(self) -> None:
        for kept in self._banks.values():
            with kept.writing:
                kept.index.close()

    def _work_off(self, bank_id: int, encoder: Encoder | None, progress: Progress) -> None:
        index, refreshed_at = self._kept(bank_id).index, time.monotonic()

        def refreshing(stage: str, done: int, total: int) -> None:
            nonlocal refreshed_at
            progress(stage, done, total)
            if time.monotonic() - refreshed_at > _REFRESH_SECONDS:
                self.index_keywords(bank_id, progress)
                index.refresh(encoder)
                refreshed_at = time.monotonic()

        revision = None
        # Each stage can change facts, and so can other processes, so go round until nothing has.
        while revision != (revision := self._revision(bank_id)):
            self.compact(bank_id)
            if encoder:
                apply_model(self._database, bank_id, encoder, refreshing)
            else:
                refine(self._database, bank_id, None, refreshing)
            self.index_keywords(bank_id, progress)
        if encoder:
            index.refresh(encoder)
        with self._database.writing() as connection:
            connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(indexed_revision=revision))
            write_meta(connection, "model problem", self.model.problem or "")

    def _mirror_some(self, kept: _Kept, encoder: Encoder, progress: Progress) -> bool:
        with kept.writing:
            more = kept.index.catch_up_vectors(encoder.name, progress)
        for idle in sorted(self._banks.copy().values(), key=lambda each: each.used_at)[:-_OPEN_CHROMAS]:
            if idle.writing.acquire(blocking=False):
                try:
                    idle.index.close()
                finally:
                    idle.writing.release()
        return more

    def _kept(self, bank_id: int) -> _Kept:
        with self._opening:
            if bank_id not in self._banks:
                self._banks[bank_id] = _Kept(BankIndex(self._database, bank_id, owner=True))
            self._banks[bank_id].used_at = time.monotonic()
            return self._banks[bank_id]

    def _revision(self, bank_id: int) -> int:
        with self._database.reading() as connection:
            return int(connection.scalars(select(BankRow.revision).where(BankRow.id == bank_id)).one())

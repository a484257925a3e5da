"""Brings banks' indexes up to the store, in stages, and answers from them. Only the lease holder has one."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import update
from sqlmodel import col, select

from engine.curate.succession import infer_successors
from engine.progress import Progress, quietly
from engine.recall.encoder import Encoder
from engine.recall.index import BankIndex
from engine.recall.vectors import embed_pending
from engine.retain.refine import refine
from engine.service.model_slot import ModelSlot, model_name
from engine.store.database import Database
from engine.store.meta import write_meta
from engine.store.tables import BankRow
from engine.values import Query, Recalled

_REFRESH_SECONDS = 5
_OPEN_BANKS = 6  # each costs memory, threads and open files


@dataclass
class _Kept:
    index: BankIndex
    writing: threading.Lock = field(default_factory=threading.Lock)  # held for each step, so new keywords slip in
    settling: threading.Lock = field(default_factory=threading.Lock)  # held from the first stage to the last
    step: tuple[str, int, int] | None = None  # of whoever is settling
    opened: bool = False
    asked_at: float = 0


class Keeper:
    def __init__(self, database: Database, model: ModelSlot) -> None:
        self._database = database
        self._banks: dict[int, _Kept] = {}
        self._opening = threading.Lock()
        self.model = model

    def recall(self, bank_id: int, query: Query) -> Recalled:
        kept = self._kept(bank_id)
        kept.asked_at = time.monotonic()
        return kept.index.recall(query, self.model.ready() if "semantic" in query.strategies else None)

    def index_keywords(self, bank_id: int, progress: Progress = quietly, wait: bool = True) -> None:
        kept = self._kept(bank_id)
        with kept.writing if wait else _if_free(kept.writing) as taken:
            if taken:
                kept.index.catch_up_keywords(progress)
                kept.opened = True

    def refresh(self, bank_id: int) -> None:
        """For a recall that cannot wait: it writes nothing and downloads nothing."""
        self._kept(bank_id).index.refresh(self.model.ready())

    def warm(self, bank_id: int) -> None:
        self._kept(bank_id).index.warm()

    def is_open(self, bank_id: int) -> bool:
        return self._kept(bank_id).opened

    def settle(self, bank_id: int, progress: Progress, insist: bool = False) -> None:
        """Keywords first, since they are quick; then whatever needs the model; and Chroma, which only saves time."""
        kept, revision, mirroring = self._kept(bank_id), None, True
        self.index_keywords(bank_id, progress)
        while mirroring:
            # Let go between Chroma's steps: a large bank takes half a minute, and nothing need wait for that.
            with _in_turn(kept, progress) as sharing:
                if revision != self._revision(bank_id):
                    encoder = self.model.fetch(sharing, insist)
                    revision = self._work_off(bank_id, encoder, sharing)
                with kept.writing:
                    mirroring = encoder is not None and kept.index.catch_up_vectors(encoder.name, sharing)
            time.sleep(0.001)  # a lock is not fair: this lets in whoever waits for it
        self._close_idle()

    def embed_ahead(self, bank_id: int, progress: Progress) -> None:
        """For a bank that is still being read, which leaves a core free."""
        with _in_turn(self._kept(bank_id), progress) as sharing:
            if encoder := self.model.ready():
                embed_pending(self._database, bank_id, encoder, self._refreshing(bank_id, sharing))

    def compact(self, bank_id: int) -> None:
        kept = self._kept(bank_id)
        with kept.writing:
            kept.index.compact(model_name(self._database.home))

    def close(self) -> None:
        for kept in self._banks.values():
            with kept.writing:
                kept.index.close()

    def _work_off(self, bank_id: int, encoder: Encoder | None, progress: Progress) -> int:
        """Returns the revision that is now fully indexed."""
        revision, refreshing = -1, self._refreshing(bank_id, progress)
        # Each stage can change facts, and so can other processes, so go round until nothing has.
        while revision != (revision := self._revision(bank_id)):
            self.compact(bank_id)
            refine(self._database, bank_id, refreshing)
            self.index_keywords(bank_id, progress)
            if encoder:
                embed_pending(self._database, bank_id, encoder, refreshing)
                if revision == self._revision(bank_id):  # it weighs every decision, so not while more keep coming
                    infer_successors(self._database, bank_id, progress)
        self._kept(bank_id).index.refresh(encoder)
        with self._database.writing() as connection:
            connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(indexed_revision=revision))
            write_meta(connection, "model problem", self.model.problem or "")
        return revision

    def _refreshing(self, bank_id: int, progress: Progress) -> Progress:
        """Makes a long job stop now and then, so that recall finds what is done and a deletion is compacted."""
        refreshed_at = time.monotonic()

        def step(stage: str, done: int, total: int) -> None:
            nonlocal refreshed_at
            progress(stage, done, total)
            if time.monotonic() - refreshed_at > _REFRESH_SECONDS:
                self.compact(bank_id)
                self.index_keywords(bank_id, progress)
                self.refresh(bank_id)
                refreshed_at = time.monotonic()

        return step

    def _close_idle(self) -> None:
        """Keeps the banks that were last asked, and then the largest, which are the slowest to open again."""
        ranked = sorted(self._banks.copy().items(), key=lambda item: (item[1].asked_at, len(item[1].index)))
        for bank_id, idle in ranked[:-_OPEN_BANKS]:
            with _if_free(idle.settling) as not_settling, _if_free(idle.writing) as not_writing:
                if not_settling and not_writing and (idle.opened or len(idle.index)):
                    idle.index.close()
                    idle.index, idle.opened = BankIndex(self._database, bank_id, owner=True), False

    def _kept(self, bank_id: int) -> _Kept:
        with self._opening:
            if bank_id not in self._banks:
                self._banks[bank_id] = _Kept(BankIndex(self._database, bank_id, owner=True))
            return self._banks[bank_id]

    def _revision(self, bank_id: int) -> int:
        with self._database.reading() as connection:
            return int(connection.scalars(select(BankRow.revision).where(BankRow.id == bank_id)).one())


@contextmanager
def _in_turn(kept: _Kept, progress: Progress) -> Iterator[Progress]:
    """Whoever waits to settle a bank is shown the progress of the one who is at it."""

    def sharing(stage: str, done: int, total: int) -> None:
        kept.step = stage, done, total
        progress(stage, done, total)

    while not kept.settling.acquire(timeout=0.1):
        if step := kept.step:
            progress(*step)
    try:
        yield sharing
    finally:
        kept.step = None
        kept.settling.release()


@contextmanager
def _if_free(lock: "threading.Lock") -> Iterator[bool]:
    taken = lock.acquire(blocking=False)
    try:
        yield taken
    finally:
        if taken:
            lock.release()

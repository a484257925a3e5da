"""One bank's indexes: keeps them up with the store, and answers queries from them."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from sqlmodel import select

from engine.atomic import replacing
from engine.errors import StoreError
from engine.progress import Progress, quietly
from engine.recall.arrays import Mask
from engine.recall.chroma_index import ChromaIndex
from engine.recall.encoder import Encoder
from engine.recall.hits import read_hits
from engine.recall.keyword import KeywordIndex
from engine.recall.search import search
from engine.recall.semantic import Vectors
from engine.recall.snapshot import Snapshot
from engine.recall.vectors import embed_facts, pending_facts
from engine.recall.whoosh_index import DamagedIndexError
from engine.store.database import Database
from engine.store.facts import fact_rows
from engine.store.tables import BankRow
from engine.values import FactFilter, Query, Recalled

_EMBEDDED_ON_DEMAND = 24  # by a reader, so that the conversation that just ended is found by its meaning
_PATIENCE_SECONDS = 0.02
_POOL = ThreadPoolExecutor(4, "recall")


class BankIndex:
    """Only the lease holder is the `owner`, and only the owner catches up or compacts. Any thread may recall."""

    def __init__(self, database: Database, bank_id: int, owner: bool) -> None:
        self._database = database
        self._bank_id = bank_id
        self._owner = owner
        self._folder = database.home.indexes(bank_id)
        self._keywords = KeywordIndex(database, bank_id)
        self._chroma: ChromaIndex | None = None
        self._snapshot = Snapshot()
        self._last_allowed: tuple[object, object, Mask | None] = (None, None, None)  # a filter outlasts many queries
        self._written = -1  # the revision that Whoosh was last brought up to
        self._refreshing = threading.RLock()  # guards the step from one snapshot to the next
        self._writing = threading.Lock()  # guards the files; recall never takes it

    def __len__(self) -> int:
        """The facts that it holds in memory."""
        return len(self._snapshot.catalog)

    def catch_up_keywords(self, progress: Progress = quietly) -> None:
        with self._changing_files():
            if not self._keywords.sound():
                self._keywords.check(self._refresh().catalog)
                self._written = -1
                self._refresh(reread=True)
            catalog = self._refresh().catalog
            while catalog.revision != self._written and self._keywords.write_some(catalog, progress):
                catalog = self._refresh(reread=True).catalog
            self._written = catalog.revision

    def catch_up_vectors(self, encoder_name: str, progress: Progress = quietly) -> bool:
        """Takes a step of a few seconds at most, and says whether more remain."""
        with self._changing_files():
            vectors = self._refresh_vectors(encoder_name)
            if self._chroma and not self._chroma.follows(vectors):
                self._close_chroma()
            if not len(vectors.embedded):
                return False
            folder = self._folder / "vectors" / self._database.digest("graph", encoder_name)
            self._chroma = self._chroma or ChromaIndex(folder, vectors)
            return self._chroma.mirror(vectors, progress)

    def compact(self, encoder_name: str) -> None:
        """Afterwards no file holds anything of an erased fact. The next `catch_up_vectors` fills Chroma again."""
        with self._changing_files():
            with self._database.reading() as connection:
                erased = connection.scalar(select(BankRow.erased_revision).where(BankRow.id == self._bank_id))
            mark = self._folder / "compacted"
            with suppress(OSError):
                if not erased or mark.read_bytes() == str(erased).encode():
                    return
            self._close_chroma()
            ChromaIndex.erase(self._folder / "vectors")
            self._keywords.compact(self._refresh().catalog)
            self._refresh(reread=True)
            self._refresh_vectors(encoder_name, afresh=True)
            with replacing(mark) as draft:
                draft.write_text(str(erased))

    def refresh(self, encoder: Encoder | None) -> None:
        """Takes in what was just stored, in memory only. During a long import it does the newest facts, or nothing."""
        if self._refreshing.acquire(timeout=_PATIENCE_SECONDS if self._snapshot.catalog.revision >= 0 else -1):
            try:
                self._refresh(hurried=True)
                if encoder and (~self._refresh_vectors(encoder.name).present).sum() <= _EMBEDDED_ON_DEMAND:
                    self._embed_newest(encoder)
            finally:
                self._refreshing.release()

    def warm(self) -> None:
        """Builds what the first query to name an entity would wait for."""
        self._snapshot.graph.relations.catch_up()

    def recall(self, query: Query, encoder: Encoder | None) -> Recalled:
        if not query.text.strip() or query.limit < 1:
            return Recalled([], [])
        semantic = encoder if "semantic" in query.strategies else None
        snapshot = self._snapshot_for(semantic)
        if not len(snapshot.catalog):
            return Recalled([], [])
        allowed = self._allowed(snapshot, query.filter)
        try:
            ranking = search(snapshot, query, allowed, semantic, self._keywords, self._chroma, _POOL)
        except DamagedIndexError:
            self._keywords.distrust()
            snapshot = replace(snapshot, keywords=self._keywords.read(snapshot.catalog))
            ranking = search(snapshot, query, allowed, semantic, self._keywords, self._chroma, _POOL)
        with self._database.reading() as connection:
            hits = read_hits(connection, self._bank_id, query, ranking, snapshot.catalog, allowed)
        return Recalled(hits, list(_notices(snapshot, query, encoder)))

    def close(self) -> None:
        """Recall goes on from the vectors in memory, and the next `catch_up_vectors` opens Chroma again."""
        with self._writing:
            self._close_chroma()

    def _snapshot_for(self, encoder: Encoder | None) -> Snapshot:
        if not self._owner or self._snapshot.catalog.revision < 0:
            self._refresh()
        vectors = self._snapshot.vectors
        if encoder and not (self._owner and vectors and vectors.model == encoder.name):
            self._refresh_vectors(encoder.name)
            if not self._owner:
                self._embed_newest(encoder)
        return self._snapshot

    def _refresh(self, reread: bool = False, hurried: bool = False) -> Snapshot:
        with self._refreshing, self._database.reading() as connection:
            snapshot = self._snapshot
            if difference := snapshot.catalog.difference(connection, self._bank_id):
                catalog = snapshot.catalog.updated(difference)
                keywords = self._keywords.read(catalog, hurried)
                vectors = snapshot.vectors and snapshot.vectors.updated(connection, catalog)
                self._snapshot = Snapshot(catalog, keywords, snapshot.graph.updated(catalog, difference), vectors)
            elif reread:
                self._snapshot = replace(snapshot, keywords=self._keywords.read(snapshot.catalog))
            return self._snapshot

    def _refresh_vectors(self, model: str, afresh: bool = False) -> Vectors:
        with self._refreshing, self._database.reading() as connection:
            snapshot = self._refresh()
            vectors = snapshot.vectors
            if afresh or not vectors or vectors.model != model:
                vectors = Vectors(model)
            vectors = vectors.updated(connection, snapshot.catalog)
            self._snapshot = replace(snapshot, vectors=vectors)
            return vectors

    def _embed_newest(self, encoder: Encoder) -> None:
        with self._refreshing:
            if (vectors := self._snapshot.vectors) and not vectors.present.all():
                catalog = vectors.catalog
                newest = np.argsort(-catalog.said_at, kind="stable")
                newest = newest[~vectors.present[newest]][:_EMBEDDED_ON_DEMAND]
                with self._database.reading() as connection:
                    facts = pending_facts(connection, encoder.name, catalog.rows[newest].tolist())
                self._snapshot = replace(self._snapshot, vectors=vectors.extended(embed_facts(encoder, facts)))

    def _allowed(self, snapshot: Snapshot, wanted: FactFilter) -> Mask | None:
        if wanted == FactFilter():
            return None
        catalog, last_wanted, allowed = self._last_allowed
        if catalog is not snapshot.catalog or last_wanted != wanted:
            with self._database.reading() as connection:
                rows = fact_rows(connection, self._bank_id, wanted)
            allowed = np.isin(snapshot.catalog.rows, np.array(rows, np.int64))
            self._last_allowed = snapshot.catalog, wanted, allowed
        return allowed

    def _close_chroma(self) -> None:
        chroma, self._chroma = self._chroma, None
        if chroma:
            chroma.close()

    @contextmanager
    def _changing_files(self) -> Iterator[None]:
        if not self._owner:
            raise RuntimeError("only the lease holder may change the indexes")
        try:
            with self._writing:
                yield
        except (OSError, DamagedIndexError) as error:
            self._keywords.distrust()
            raise StoreError(f"cannot write the indexes in {self._folder}: {error}") from None


def _notices(snapshot: Snapshot, query: Query, encoder: Encoder | None) -> Iterator[str]:
    if "semantic" in query.strategies:
        if not encoder:
            yield "The embedding model is not loaded, so facts were not searched by meaning."
        elif snapshot.vectors and (waiting := len(snapshot.catalog) - len(snapshot.vectors.embedded)):
            yield f"Not yet searched by meaning: {waiting:,} of {len(snapshot.catalog):,} facts."
    if "keyword" in query.strategies and (waiting := len(snapshot.keywords.missing)):
        yield f"Not yet searched by keyword: {waiting:,} of {len(snapshot.catalog):,} facts."

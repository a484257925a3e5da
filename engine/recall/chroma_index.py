"""Nearest neighbours from Chroma, which is given ids and vectors and never text. Only the lease holder opens it."""

import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import StoreError
from engine.progress import Progress
from engine.recall.arrays import Floats, Ints
from engine.recall.seal import Seal
from engine.recall.semantic import HEAD_START, Vectors

_BATCH = 24  # Chroma holds the GIL throughout a call, which stalls the screen and the hook
_STEP = 2000
_CHECK_BITS = 24


class ChromaIndex:
    def __init__(self, folder: Path, vectors: Vectors) -> None:
        self._folder = folder
        self._lineage = vectors.lineage
        # SQLite's own transactions guard Chroma's database. Its graph files have nothing of the kind.
        self._seal = Seal(folder, "*/*")
        self._lock = threading.Lock()
        self._client: Any = None
        self._collection: Any = None
        self._held: Ints = np.empty(0, np.int64)
        self._checks: Ints = np.empty(0, np.int64)  # of each slot of `Vectors`, which never changes
        self._mirrored: Vectors | None = None
        self._damaged = False

    def nearest(self, queries: Floats, count: int) -> tuple[Ints, Vectors] | None:
        """Rows, and the vectors that they were chosen from. None when that would mean waiting for a write."""
        if not self._lock.acquire(blocking=False):
            return None
        try:
            if self._mirrored is None:
                return None
            widened = np.column_stack([queries, np.zeros(len(queries), np.float32)])
            found = self._collection.query(widened, n_results=count, include=[])["ids"]
            return np.array([each for ids in found for each in ids], np.int64) >> _CHECK_BITS, self._mirrored
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # a panic in Rust is no Exception; whatever the damage, the cached vectors can answer
            self._mirrored, self._damaged = None, True
            return None
        finally:
            self._lock.release()

    def follows(self, vectors: Vectors) -> bool:
        return self._lineage is vectors.lineage

    def mirror(self, vectors: Vectors, progress: Progress) -> bool:
        """Takes one step, the newest facts first, and says whether more remain."""
        if vectors is self._mirrored and self._seal.present():
            return False
        try:
            return self._mirror(vectors, progress)
        except StoreError:
            return self._mirror(vectors, progress)  # from an empty folder this time
        finally:
            if not self._damaged:
                self._seal.renew()

    @staticmethod
    def erase(parent: Path) -> None:
        """Chroma keeps deleted vectors in its files, so the only way to be rid of one is to start again."""
        if parent.exists():
            shutil.rmtree(parent)

    def close(self) -> None:
        with self._lock:
            client, self._client, self._collection, self._mirrored = self._client, None, None, None
            if client:
                client.close()

    def _mirror(self, vectors: Vectors, progress: Progress) -> bool:
        if self._damaged or not self._client or not self._seal.present():
            self._open()
        # An id is the row and a checksum, so a reworded fact has a new one, and ids alone say what Chroma holds.
        places = vectors.embedded[np.argsort(-vectors.catalog.said_at[vectors.embedded])]
        slots = vectors.slots[places]
        wanted = vectors.catalog.rows[places] << _CHECK_BITS | self._checksums(vectors)[slots]
        outdated, new = self._held[~np.isin(self._held, wanted)], np.flatnonzero(~np.isin(wanted, self._held))
        for start in range(0, len(outdated), _BATCH):
            with self._writing():
                self._collection.delete(list(map(str, outdated[start : start + _BATCH])))
        self._held = self._held[np.isin(self._held, wanted)]
        done = 0
        try:
            while len(batch := new[done : min(done + _BATCH, _STEP)]):
                progress("Indexing vectors", len(wanted) - len(new) + done, len(wanted))
                added = _on_sphere(vectors.codes[slots[batch]] * vectors.lengths(places[batch])[:, None])
                with self._writing():
                    self._collection.add(list(map(str, wanted[batch])), added)
                done += len(batch)
        finally:
            self._held = np.concatenate([self._held, wanted[new[:done]]])
        if done == len(new):
            self._mirrored = vectors
        return done < len(new)

    def _checksums(self, vectors: Vectors) -> Ints:
        added = vectors.codes[len(self._checks) : len(vectors.scales)]
        checks = np.array([zlib.crc32(code.tobytes()) for code in added], np.int64) % (1 << _CHECK_BITS)
        self._checks = np.concatenate([self._checks, checks])
        return self._checks

    def _open(self) -> None:
        with suppress(Exception):
            self.close()
        if self._damaged or not self._seal.intact():
            self._seal.start_afresh()
        self._damaged = False
        with self._writing():
            self._client = _client(self._folder)
            graph = {"hnsw": {"space": "cosine", "ef_construction": 64, "ef_search": 64}}
            self._collection = self._client.get_or_create_collection(
                "facts", configuration=graph, embedding_function=None
            )
            pages = range(0, self._collection.count(), _STEP)
            ids = (self._collection.get(limit=_STEP, offset=start, include=[])["ids"] for start in pages)
            self._held = np.array([each for page in ids for each in page], np.int64)
            if len(self._held):  # the first search loads the graph, which no user should wait for
                first = self._collection.get(limit=1, include=["embeddings"])["embeddings"]
                self._collection.query(first, n_results=1, include=[])

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
                _blank_unused_graph(self._folder)
        except (KeyboardInterrupt, SystemExit):
            self._mirrored, self._damaged = None, True
            raise
        except BaseException as error:
            self._mirrored, self._damaged = None, True
            raise StoreError(f"cannot write the vector index in {self._folder}: {error}") from None


def _blank_unused_graph(folder: Path) -> None:
    """Chroma fills a new graph's files from uninitialised memory, which may hold a secret or erased text.

    It reads nothing from them before it has saved the graph. See https://github.com/chroma-core/chroma/issues/7688.
    """
    for path in (*folder.glob("*/data_level0.bin"), *folder.glob("*/length.bin")):
        if not path.with_name("index_metadata.pickle").exists():
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))


def _on_sphere(vectors: Floats) -> Floats:
    """One more dimension makes each as long as the longest, so that cosines rank them as inner products would.

    Chroma has an inner-product space too, but with it goes on writing uninitialised memory.
    """
    return np.column_stack([vectors, np.sqrt(np.maximum(HEAD_START**2 - (vectors**2).sum(axis=1), 0))])


def _client(folder: Path) -> Any:
    from unittest.mock import patch

    # Importing Chroma reads `.env` in the user's repository, and fails on one that it cannot parse.
    with patch("pydantic_settings.DotEnvSettingsSource._read_env_files", return_value={}):
        import chromadb
    from chromadb.api.shared_system_client import SharedSystemClient
    from chromadb.config import Settings

    class OwnSettings(Settings):
        """Ignores the environment, where a user's project may point Chroma at a server."""

        @classmethod
        def settings_customise_sources(cls, settings_cls: Any, init_settings: Any, *_: Any, **__: Any) -> Any:
            return (init_settings,)

    # A start that failed stays registered under its folder, and would be handed out again.
    SharedSystemClient._identifier_to_system.pop(str(folder), None)
    settings = OwnSettings(_env_file=None, anonymized_telemetry=False)  # type: ignore[call-arg]
    return chromadb.PersistentClient(folder, settings)

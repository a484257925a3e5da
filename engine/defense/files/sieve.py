"""Picks out the few documents that hold a match, at little cost for the many that do not."""

from collections.abc import Callable, Iterable, Iterator

from engine.defense.detect.match import Finder, Match
from engine.defense.files.documents import Document, UnreadableError
from engine.defense.files.records import joined

_BATCH_BYTES = 40_000
_MOST_REMEMBERED = 200_000


class Sieve:
    """Remembers the strings that held nothing: clients write most strings twice, and agents read a file many times."""

    def __init__(self, find: Callable[[list[bytes]], list[Match]]) -> None:
        self._find = find
        self._clean: set[int] = set()

    @classmethod
    def of(cls, find: Finder) -> "Sieve":
        return cls(lambda texts: [match for text in texts for match in find(text)])

    def forget(self) -> None:
        self._clean.clear()

    def search(self, strings: Iterable[str | bytes]) -> list[Match]:
        if not (fresh := [string for string in strings if hash(string) not in self._clean]):
            return []
        if not (matches := self._find(joined(fresh))):
            if len(self._clean) > _MOST_REMEMBERED:
                self.forget()
            self._clean.update(map(hash, fresh))
        return matches

    def sift(self, documents: Iterable[Document]) -> Iterator[tuple[Document, list[Match]]]:
        """Small documents are searched together first: a search costs something to start, and most find nothing."""
        for batch in _batches(documents):
            if self.search(dict.fromkeys(string for document in batch for string in document.strings)):
                yield from ((each, matches) for each in batch if (matches := self.search(each.strings)))


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch: list[Document] = []
    size = 0
    try:
        for document in documents:
            batch.append(document)
            size += len(document.raw)
            if size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except UnreadableError:
        yield batch  # what could be read still counts
        raise
    yield batch

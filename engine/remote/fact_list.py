"""A server's facts as a list that is fetched a page at a time."""

import re
from typing import Any

from engine.archive.spelling import stamp
from engine.remote.client import Client
from engine.remote.memories import fact_of, matches
from engine.values import Fact, FactFilter

_FIRST_PAGE = 100


def plainest_word(words: str) -> str:
    """The longest part that is safe in the server's filter, which takes % and _ for wildcards."""
    return max(re.split(r"[\s%_\\]", words), key=len)


class RemoteFactList:
    """The server filters by one word, a document and dates. Any other filter makes it send all that those leave."""

    lead = 0

    def __init__(self, client: Client, path: str, wanted: FactFilter, word: str, document: str | None) -> None:
        self._client, self._path = client, path
        self._query: dict[str, Any] = {"q": word or None, "document_id": document}
        for name, moment in (("start_date", wanted.since), ("end_date", wanted.until)):
            if moment is not None:
                self._query |= {"time_field": "mentioned_at", name: stamp(moment)}
        if word != wanted.words or wanted.kinds or wanted.agent or (wanted.session and not document):
            facts = map(fact_of, client.items(path, **self._query))
            self._in_hand = [fact for fact in facts if matches(fact, wanted)]
            self._total = len(self._in_hand)
        else:
            items, self._total = client.page(path, 0, _FIRST_PAGE, **self._query)
            self._in_hand = list(map(fact_of, items))

    def __len__(self) -> int:
        return self._total

    def page(self, start: int, count: int) -> list[Fact | None]:
        count = max(min(count, self._total - start), 0)
        facts: list[Fact | None] = list(self._in_hand[start : start + count])
        while len(facts) < count:  # a server may send fewer than it is asked for
            items, _ = self._client.page(self._path, start + len(facts), count - len(facts), **self._query)
            facts += map(fact_of, items) if items else [None] * count
        return facts[:count]

    def index_of(self, fact_id: str) -> int | None:
        """Only among the first, since the server cannot say where a fact is."""
        return next((index for index, fact in enumerate(self._in_hand) if fact.id == fact_id), None)

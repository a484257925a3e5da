"""One user's banks: where every front end starts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from engine.banks.registry import Registry
from engine.defense.purge import finish_interrupted
from engine.errors import NotFoundError
from engine.home import Home
from engine.local_bank import LocalBank
from engine.progress import Progress, quietly
from engine.service.model_slot import ModelSlot
from engine.service.service import CLOSING_SECONDS, Service
from engine.settings import write_template
from engine.sources.turn import Transcript
from engine.store.database import Database


class Memory:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.database = Database(home)
        self.registry = Registry(self.database)
        self.service = Service(self.database, ModelSlot(home))
        write_template(home)
        finish_interrupted(self.database, self.service)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, seconds: float = CLOSING_SECONDS) -> None:
        """A process that is about to end need not wait long for background work: being cut off loses nothing."""
        self.service.close(seconds)
        self.database.close()

    def bank(self, bank_id: int) -> LocalBank:
        return LocalBank(self.database, self.service, bank_id)

    def bank_at(self, directory: Path) -> LocalBank:
        return self.bank(self.registry.bank_of(directory, self.home.roots))

    def bank_named(self, name: str, create: bool = False) -> LocalBank:
        try:
            return self.bank(self.registry.find(name))
        except NotFoundError:
            self.transcripts()  # it may be a repository that has not been seen yet
        try:
            return self.bank(self.registry.find(name))
        except NotFoundError:
            if not create:
                raise
        return self.bank(self.registry.create(name))

    def transcripts(self) -> dict[int, list[Transcript]]:
        return self.registry.transcripts(self.home.roots)

    def follow_all(self) -> list[int]:
        """Opts in every repository that has a transcript, and returns all the followed banks."""
        for bank_id in self.transcripts():
            self.registry.follow(bank_id)
        return list(self.registry.names(followed_only=True))

    def sync(self, bank_ids: Sequence[int], progress: Progress = quietly) -> dict[int, int]:
        """Catches up, vectors included. Reading fills one core, so the model starts on the other meanwhile."""

        def reading(stage: str, done: int, total: int) -> None:
            progress(stage, done, total)
            self.service.prepare()  # only now, since a sync that finds nothing new needs none of it

        added = self.retain_new(bank_ids, reading, self.service.embed_ahead)
        for bank_id in bank_ids:
            self.service.settle(bank_id, progress)
        return added

    def retain_new(
        self,
        bank_ids: Sequence[int],
        progress: Progress = quietly,
        stored: Callable[[int], None] = lambda bank_id: None,
    ) -> dict[int, int]:
        """Stores what these banks' conversations gained, and returns each one's count of new turns."""
        from engine.sync import sync_banks

        transcripts = self.transcripts()
        own = {bank_id: transcripts.get(bank_id, []) for bank_id in bank_ids}
        return sync_banks(self.database, self.home, own, progress, stored)

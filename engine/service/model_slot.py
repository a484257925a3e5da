"""The one embedding model that a process loads. Importing this loads nothing of the store."""

import threading
import time
from contextlib import suppress

from engine.errors import HindsightError, ModelUnavailableError
from engine.home import Home
from engine.progress import Progress
from engine.recall.encoder import DEFAULT_MODEL, Encoder, load_encoder
from engine.settings import load_settings

_RETRY_SECONDS = 300


def model_name(home: Home) -> str:
    return load_settings(home).model or DEFAULT_MODEL


class ModelSlot:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._encoder: Encoder | None = None
        self._loading = threading.Lock()
        self._fetching = threading.Lock()
        self._retry_at = 0.0
        self.problem: str | None = None

    def ready(self) -> Encoder | None:
        """The model if it is on disk. It never waits for a download."""
        if self._encoder is None:
            try:
                self._load(model_name(self._home))
            except ModelUnavailableError:
                return None
        return self._encoder

    def warm(self) -> None:
        """Starts loading the model. That mostly releases the GIL, so the caller can go on importing meanwhile."""

        def load() -> None:
            with suppress(HindsightError):  # whoever needs the model will meet the same error
                self.ready()

        threading.Thread(target=load, daemon=True).start()

    def fetch(self, progress: Progress, insist: bool) -> Encoder | None:
        """The model that the settings now name, downloaded if need be. After a failure only `insist` retries soon."""
        name = model_name(self._home)
        with self._fetching:
            try:
                self._load(name)
            except ModelUnavailableError:
                if not insist and time.monotonic() < self._retry_at:
                    return None
                try:
                    self._encoder = load_encoder(self._home.cache, name, progress=progress)
                except ModelUnavailableError as error:
                    self.problem, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
                    return None
        self.problem = None
        return self._encoder

    def _load(self, name: str) -> None:
        with self._loading:
            if self._encoder is None or self._encoder.name != name:
                self._encoder = load_encoder(self._home.cache, name, download=False)

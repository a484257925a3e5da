"""Fetches an embedding model once, and puts its converted copy in the cache in one step."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from engine.errors import ModelUnavailableError
from engine.progress import Progress
from engine.recall.model_conversion import CONFIG, POOLING, TOKENISERS, WEIGHTS, convert_model

Loaded = TypeVar("Loaded")


def install_model(model: str, folder: Path, load: Callable[[], Loaded], progress: Progress) -> Loaded:
    """Replaces a copy that `load` cannot read, unless another process does so first."""
    downloads, draft = (folder.with_name(f"{folder.name}.{stage}") for stage in ("download", "draft"))
    lock = FileLock(folder.with_name(f"{folder.name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        _wait_for(lock, progress)
        with suppress(OSError, RuntimeError, ValueError):
            return load()
        source = Path(model).expanduser()
        if not source.is_dir():
            if model.startswith(("/", "~", ".")):
                raise ModelUnavailableError(f"there is no model folder at {source}")
            source = _download(model, downloads, progress)
        progress("Preparing the embedding model", 0, 1)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            convert_model(source, draft)
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
        return load()
    except (OSError, RuntimeError, ValueError) as error:
        raise ModelUnavailableError(f"cannot prepare the model {model}: {error}") from None
    finally:
        lock.release()


def _wait_for(lock: FileLock, progress: Progress) -> None:
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress("Waiting for another process to download the embedding model", 0, 1)


class _StoppedError(BaseException):
    """Carries the caller's own exception past the hub's retries and our handler."""


def _download(model: str, target: Path, progress: Progress) -> Path:
    # The hub reads these on import. Its Xet transfer reports progress from threads that cannot be cancelled.
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, list_repo_files

    class Bar:
        """As much of tqdm as the hub uses. The real one draws on the terminal and starts a helper process."""

        def __init__(self, *_: object, total: int | None = None, initial: int = 0, **__: object) -> None:
            self.total, self.n = total or 0, initial

        def __enter__(self) -> "Bar":
            return self

        def __exit__(self, *_: object) -> None:
            pass

        def update(self, amount: int) -> None:
            self.n += amount
            try:
                progress("Downloading the embedding model", self.n, max(self.total, self.n))
            except Exception as stop:
                raise _StoppedError(stop) from None

    bar: Any = Bar
    try:
        get_hf_file_metadata(hf_hub_url(model, CONFIG))  # offline this fails at once, where the rest retry for long
        offered = list_repo_files(model)
        tokeniser = [name for name in TOKENISERS if name in offered][:1]
        for name in (CONFIG, POOLING, *tokeniser, WEIGHTS):
            if name in offered:
                hf_hub_download(model, name, local_dir=target, tqdm_class=bar)
    except _StoppedError as stopped:
        raise stopped.args[0] from None
    except Exception as error:  # the hub's errors and its HTTP client's share no base
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelUnavailableError(f"cannot download the model {model}: {cause}") from None
    return target

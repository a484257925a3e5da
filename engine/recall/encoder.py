"""Turns text into vectors with an int8 copy of a BERT or XLM-R model, run by CTranslate2."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import ModelUnavailableError
from engine.pacing import give_way, in_background, run_in_background
from engine.progress import Progress, quietly
from engine.text import encodable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MAX_TOKENS = 128
_BATCH_TOKENS = 384  # larger batches are no quicker, and keep a worker from other callers for longer
_CHARACTERS_PER_TOKEN = 12  # more than any language averages: the rest of a text need not be tokenised
_WORKERS = 2


class Encoder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self._first_token_pools = json.loads((folder / "pooling.json").read_bytes()) == "cls"
        import ctranslate2

        self._tokenise = _tokeniser(folder)
        # One worker more than long jobs may use, so that a query never waits behind them.
        self._model = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=_WORKERS + 1, intra_threads=1)
        self._places = threading.Semaphore(_WORKERS)

    def embed(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> "NDArray[np.float32]":
        """One unit row for each text, made from its first `max_tokens` tokens."""
        return self.embed_tokens(self.tokens(texts, max_tokens))

    def tokens(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> list[list[int]]:
        return [self._tokenise(encodable(text[: max_tokens * _CHARACTERS_PER_TOKEN]), max_tokens) for text in texts]

    def embed_tokens(self, tokens: Sequence[list[int]]) -> "NDArray[np.float32]":
        import numpy as np

        if not tokens:
            return np.empty((0, self._width), np.float32)
        batches = list(_batches(tokens))
        if len(batches) == 1:
            pooled = [self._run([tokens[index] for index in batch]) for batch in batches]
        else:
            from concurrent.futures import ThreadPoolExecutor

            def run_in_turn(batch: list[int]) -> "NDArray[np.float32]":
                give_way()
                with self._places:
                    return self._run([tokens[index] for index in batch])

            with ThreadPoolExecutor(_WORKERS, initializer=run_in_background, initargs=(in_background(),)) as pool:
                pooled = list(pool.map(run_in_turn, batches))
        return np.concatenate(pooled)[np.argsort([index for batch in batches for index in batch])]

    @cached_property
    def _width(self) -> int:
        return int(self.embed([""]).shape[1])

    def _run(self, batch: list[list[int]]) -> "NDArray[np.float32]":
        import numpy as np

        states = np.asarray(self._model.forward_batch(batch).last_hidden_state)
        if self._first_token_pools:
            pooled = states[:, 0]
        else:
            pooled = np.stack([state[: len(ids)].mean(axis=0) for state, ids in zip(states, batch, strict=True)])
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True), dtype=np.float32)


def load_encoder(
    cache: Path, model: str = DEFAULT_MODEL, download: bool = True, progress: Progress = quietly
) -> Encoder:
    """`model` is a name on huggingface.co or a local folder."""
    folder = cache / "models" / f"{Path(model).name}-{hashlib.sha256(model.encode()).hexdigest()[:8]}"
    try:
        return Encoder(model, folder)
    except (OSError, RuntimeError, ValueError):
        if not download:
            raise ModelUnavailableError(f'the model {model} is not downloaded yet; run "hindsight-tui sync"') from None
    from engine.recall.model_download import install_model

    return install_model(model, folder, lambda: Encoder(model, folder), progress)


def _batches(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Texts of about the same length, since a batch is padded to its longest."""
    batch: list[int] = []
    for index in sorted(range(len(tokens)), key=lambda index: len(tokens[index])):
        if batch and (len(batch) + 1) * len(tokens[index]) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _tokeniser(folder: Path) -> Callable[[str, int], list[int]]:
    if (pieces := folder / "sentencepiece.bpe.model").exists():
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_file=str(pieces))
        # XLM-R shifts SentencePiece's ids by one, and has 0 for the start, 2 for the end and 3 for unknown.
        return lambda text, most: [0, *(piece + 1 if piece else 3 for piece in processor.encode(text)[: most - 2]), 2]

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokenizer.no_padding()
    tokenizer.no_truncation()

    def tokenise(text: str, most: int) -> list[int]:
        *start, end = tokenizer.encode(text).ids
        return [*start[: most - 1], end]

    return tokenise

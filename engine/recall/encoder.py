"""Turns text into vectors with an 8-bit copy of a BERT or XLM-R model, run by ONNX Runtime."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import ModelUnavailableError
from engine.pacing import give_way, in_background, run_in_background
from engine.progress import Progress, quietly
from engine.recall.model_cache import GRAPH, model_folder
from engine.text import encodable

if TYPE_CHECKING:
    from engine.recall.arrays import Floats

DEFAULT_MODEL = "ibm-granite/granite-embedding-107m-multilingual"
MAX_TOKENS = 128
_BATCH_TOKENS = 192  # larger batches are no quicker, and keep a worker from other callers for longer
_CHARACTERS_PER_TOKEN = 12  # more than any language averages: the rest of a text need not be tokenised
_WORKERS = 2


class Encoder:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        (folder / GRAPH).stat()  # a missing model need not wait for the imports
        try:
            self._tokenise = _tokeniser(folder)
            self._session = _session(folder / GRAPH)
        except Exception as error:  # these libraries' errors share no base
            raise RuntimeError(error) from None
        self._places = threading.Semaphore(_WORKERS)  # for long jobs: a query never waits behind them

    def embed(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> "Floats":
        """One unit row for each text, made from its first `max_tokens` tokens."""
        return self.embed_tokens(self.tokens(texts, max_tokens))

    def tokens(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> list[list[int]]:
        return [self._tokenise(encodable(text[: max_tokens * _CHARACTERS_PER_TOKEN]), max_tokens) for text in texts]

    def embed_tokens(self, tokens: Sequence[list[int]]) -> "Floats":
        import numpy as np

        vectors = np.empty((len(tokens), self._session.get_outputs()[0].shape[1]), np.float32)
        batches = _batches(tokens)

        def run(batch: list[int]) -> None:
            (vectors[batch],) = self._session.run(None, {"ids": np.array([tokens[index] for index in batch])})

        def run_in_turn(batch: list[int]) -> None:
            give_way()
            with self._places:
                run(batch)

        if len(batches) == 1:
            run(*batches)
        elif batches:
            with ThreadPoolExecutor(_WORKERS, initializer=run_in_background, initargs=(in_background(),)) as pool:
                list(pool.map(run_in_turn, batches))
        return vectors


def load_encoder(
    cache: Path, model: str = DEFAULT_MODEL, download: bool = True, progress: Progress = quietly
) -> Encoder:
    """`model` is a name on huggingface.co or a local folder."""
    folder = model_folder(cache, model)
    try:
        return Encoder(model, folder)
    except (OSError, RuntimeError, ValueError):
        if not download:
            raise ModelUnavailableError(f'the model {model} is not downloaded yet; run "hindsight-tui sync"') from None
    from engine.recall.model_download import install_model

    return install_model(model, folder, lambda: Encoder(model, folder), progress)


def _batches(tokens: Sequence[Sequence[int]]) -> list[list[int]]:
    """Texts of equal length, so that nothing is padded. The longest come first, so that the workers end together."""
    batches: list[list[int]] = []
    lengths = list(map(len, tokens))
    for length, alike in groupby(sorted(range(len(tokens)), key=lambda index: -lengths[index]), lengths.__getitem__):
        indexes, most = list(alike), max(_BATCH_TOKENS // length, 1)
        batches += [indexes[start : start + most] for start in range(0, len(indexes), most)]
    return batches


def _session(graph: Path) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # otherwise on, from the moment of the import
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every shape of batch
    options.log_severity_level = 4
    # The fused normalisation is slower than its parts. A fallback would print to the terminal.
    return onnxruntime.InferenceSession(
        graph, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"], enable_fallback=0
    )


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

"""Makes an 8-bit ONNX model from the safetensors of a BERT or XLM-R one, without PyTorch."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from safetensors import SafetensorError, deserialize

from engine.errors import ModelUnavailableError
from engine.recall.model_cache import GRAPH
from engine.recall.model_graph import FIRST_POSITION, build_graph

CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
WEIGHTS = "model.safetensors"
TOKENISERS = ("sentencepiece.bpe.model", "tokenizer.json")  # the first needs a fifth of the memory


def convert_model(source: Path, target: Path) -> None:
    tokeniser = next((name for name in TOKENISERS if (source / name).exists()), TOKENISERS[-1])
    if missing := [name for name in (CONFIG, WEIGHTS, tokeniser) if not (source / name).exists()]:
        raise ModelUnavailableError(f"the model has no {' or '.join(missing)}")
    try:
        config = json.loads((source / CONFIG).read_bytes())
        if config["model_type"] not in FIRST_POSITION or config["hidden_act"] != "gelu":
            raise ModelUnavailableError(f"the model is of type {config['model_type']}; only BERT and XLM-R can be used")
        pooling = json.loads((source / POOLING).read_bytes()) if (source / POOLING).exists() else {}
        first_token_pools = bool(pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls")
        graph = build_graph(config, _weights(source / WEIGHTS), first_token_pools)
    except (KeyError, ValueError, SafetensorError) as error:
        raise ModelUnavailableError(f"the model's files cannot be read: {error!r}") from None
    # Weights in a file of their own are mapped, so only the words that are used take up memory.
    onnx.save_model(graph, target / GRAPH, save_as_external_data=True, location="weights.bin")
    shutil.copyfile(source / tokeniser, target / tokeniser)


def _weights(path: Path) -> dict[str, NDArray[np.float32]]:
    weights = {}
    for name, tensor in deserialize(path.read_bytes()):  # type: ignore[no-untyped-call, unused-ignore]
        if tensor["dtype"] == "BF16":  # numpy lacks it, but it is the upper half of a float32
            widened = np.frombuffer(tensor["data"], "<u2").astype("<u4")
            widened <<= 16
            values = widened.view("<f4")
        elif tensor["dtype"] in ("F16", "F32"):
            values = np.frombuffer(tensor["data"], "<f2" if tensor["dtype"] == "F16" else "<f4").astype(np.float32)
        else:
            continue
        weights[name.removeprefix("roberta.").removeprefix("bert.")] = values.reshape(tensor["shape"])
    return weights

"""Makes an int8 CTranslate2 model from the safetensors of a BERT or XLM-R one, without PyTorch."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, deserialize

from engine.errors import ModelUnavailableError

CONFIG = "config.json"
POOLING = "1_Pooling/config.json"
WEIGHTS = "model.safetensors"
TOKENISERS = ("sentencepiece.bpe.model", "tokenizer.json")  # the first needs a fifth of the memory
_FIRST_POSITION = {"bert": 0, "xlm-roberta": 2}


def convert_model(source: Path, target: Path) -> None:
    tokeniser = next((name for name in TOKENISERS if (source / name).exists()), TOKENISERS[-1])
    if missing := [name for name in (CONFIG, WEIGHTS, tokeniser) if not (source / name).exists()]:
        raise ModelUnavailableError(f"the model has no {' or '.join(missing)}")
    try:
        config = json.loads((source / CONFIG).read_bytes())
        if config["model_type"] not in _FIRST_POSITION or config["hidden_act"] != "gelu":
            raise ModelUnavailableError(f"the model is of type {config['model_type']}; only BERT and XLM-R can be used")
        pooling = json.loads((source / POOLING).read_bytes()) if (source / POOLING).exists() else {}
        specification = _specification(config, _weights(source / WEIGHTS))
    except (KeyError, ValueError, SafetensorError) as error:
        raise ModelUnavailableError(f"the model's files cannot be read: {error!r}") from None
    specification.save(str(target))
    shutil.copyfile(source / tokeniser, target / tokeniser)
    first_token = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    (target / "pooling.json").write_text(json.dumps("cls" if first_token else "mean"))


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


def _specification(config: dict[str, Any], weights: dict[str, NDArray[np.float32]]) -> Any:
    from ctranslate2 import specs

    def set_linear(layer: Any, *names: str) -> None:
        layer.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        layer.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def set_norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]

    encoder = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = words = weights["embeddings.word_embeddings.weight"]
    positions = weights["embeddings.position_embeddings.weight"][_FIRST_POSITION[config["model_type"]] :]
    encoder.position_encodings.encodings = positions + weights["embeddings.token_type_embeddings.weight"][0]
    set_norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        at = f"encoder.layer.{number}"
        set_linear(
            layer.self_attention.linear[0], *(f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        )
        set_linear(layer.self_attention.linear[1], f"{at}.attention.output.dense")
        set_norm(layer.self_attention.layer_norm, f"{at}.attention.output")
        set_linear(layer.ffn.linear_0, f"{at}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{at}.output.dense")
        set_norm(layer.ffn.layer_norm, f"{at}.output")
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.register_vocabulary([""] * len(words))
    model.validate()
    model.optimize(quantization="int8")
    # The model is given ids, and reading a quarter of a million unused tokens would slow every start.
    model.register_vocabulary(["<unk>"])
    return model

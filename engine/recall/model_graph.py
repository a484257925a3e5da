"""A BERT or XLM-R model as an ONNX graph with 8-bit weights: token ids in, a unit vector for each text out.

The texts of a batch must be of one length, since nothing is masked.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from engine.recall.arrays import Floats

FIRST_POSITION = {"bert": 0, "xlm-roberta": 2}
_RUNTIME_OPERATORS = ("Gelu", "MatMulIntegerToFloat", "MultiHeadAttention")  # ONNX Runtime's own
_LARGEST_CODE = 127
_LARGEST_WEIGHT = 63  # AVX2 sums two products in 16 bits, which a full byte would overflow


def build_graph(config: Mapping[str, Any], weights: Mapping[str, Floats], first_token_pools: bool) -> ModelProto:
    graph = _Graph(config, weights)
    states = graph.embeddings("ids")
    for layer in range(layers := config["num_hidden_layers"]):
        states = graph.layer(states, f"encoder.layer.{layer}", first_token_pools and layer == layers - 1)
    pooled = graph.node("ReduceMean", states, [1], keepdims=0)
    vectors = graph.node("LpNormalization", pooled)
    ends = (
        [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(vectors, TensorProto.FLOAT, ["texts", config["hidden_size"]])],
    )
    versions = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    whole = helper.make_graph(graph.nodes, "encoder", *ends, graph.constants)
    return helper.make_model(whole, opset_imports=versions, ir_version=9)


class _Graph:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Floats]) -> None:
        self._config = config
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result, domain = f"node{len(self.nodes)}", "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        self.nodes.append(helper.make_node(operator, names, [result], domain=domain, **attributes))
        return result

    def embeddings(self, ids: str) -> str:
        codes, scales = _quantised(self._weights["embeddings.word_embeddings.weight"], _LARGEST_CODE)
        widened = self.node("Cast", self.node("Gather", codes, ids), to=TensorProto.FLOAT)
        words = self.node("Mul", widened, self.node("Gather", scales[:, None], ids))
        positions = self._weights["embeddings.position_embeddings.weight"][FIRST_POSITION[self._config["model_type"]] :]
        positions = positions + self._weights["embeddings.token_type_embeddings.weight"][0]
        return self._normalised(
            words, self.node("Slice", positions, [0], self.node("Shape", ids, start=1)), "embeddings"
        )

    def layer(self, states: str, name: str, first_token_only: bool) -> str:
        kept = self.node("Slice", states, [0], [1], [1]) if first_token_only else states
        sources = {"query": kept, "key": states, "value": states}
        projected = [self._linear(source, f"{name}.attention.self.{part}") for part, source in sources.items()]
        attended = self.node("MultiHeadAttention", *projected, num_heads=self._config["num_attention_heads"])
        output = f"{name}.attention.output"
        states = self._normalised(self._linear(attended, f"{output}.dense"), kept, output)
        widened = self.node("Gelu", self._linear(states, f"{name}.intermediate.dense"))
        return self._normalised(self._linear(widened, f"{name}.output.dense"), states, f"{name}.output")

    def _linear(self, states: str, name: str) -> str:
        """Each token is scaled by itself, which is more exact, and makes a vector the same in any batch."""
        codes, scales = _quantised(self._weights[f"{name}.weight"], _LARGEST_WEIGHT)
        largest = self.node("ReduceMax", self.node("Abs", states), [-1])
        step, zero = np.float32(1 / _LARGEST_CODE), np.uint8(_LARGEST_CODE + 1)
        coded = self.node("QuantizeLinear", self.node("Mul", states, self.node("Reciprocal", largest)), step, zero)
        product = self.node("MatMulIntegerToFloat", coded, codes.T, step, scales, zero)
        return self.node("Add", self.node("Mul", product, largest), self._weights[f"{name}.bias"])

    def _normalised(self, one: str, other: str, name: str) -> str:
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total = self.node("Add", one, other)
        return self.node("LayerNormalization", total, gain, bias, epsilon=self._config["layer_norm_eps"])

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name


def _quantised(rows: Floats, largest: int) -> tuple[Any, Floats]:
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), np.finfo(np.float16).tiny) / largest
    codes = np.empty(rows.shape, np.int8)
    for start in range(0, len(rows), 4096):  # the table of words is too large to copy as floats
        codes[start : start + 4096] = np.rint(rows[start : start + 4096] / scales[start : start + 4096, None])
    return codes, scales.astype(np.float32)

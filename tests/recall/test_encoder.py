import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engine.errors import ModelUnavailableError
from engine.recall.encoder import load_encoder
from tests.conftest import CACHE


def test_both_languages_share_one_space(encoder):
    english, japanese, other = encoder.embed(["Store datetimes in UTC", "日時はUTCで保存する", "I like pizza"])
    assert english @ japanese > english @ other + 0.2


def test_rows_are_unit_vectors_in_the_order_given_from_any_thread(encoder):
    texts = ["word " * 300, "", "half an emoji \ud83d", *(f"fact {'x ' * count}" for count in (40, 3, 90, 7))]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(encoder.embed, [texts] * 3))
    alone = np.concatenate([encoder.embed([text]) for text in texts])
    for vectors in together:
        assert np.allclose((vectors * alone).sum(axis=1), 1, atol=1e-5)
    assert encoder.embed([]).shape == (0, alone.shape[1])


def test_a_cached_model_loads_without_the_hub_or_telemetry(encoder, tmp_path):
    program = f"""
import sys, pathlib
from engine.recall.encoder import load_encoder
assert "numpy" not in sys.modules
load_encoder(pathlib.Path({str(CACHE / "hindsight-tui")!r})).embed(["hello"])
assert "huggingface_hub" not in sys.modules
"""
    ended = subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path)}, capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())  # where the runtime would keep its device id and its queue of events


def test_a_local_bert_is_converted_once_and_gives_one_vector_in_any_batch(tiny_bert, tmp_path):
    stages = []

    def load(_):
        return load_encoder(tmp_path / "cache", str(tiny_bert), progress=lambda stage, *_: stages.append(stage))

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(load, range(2))
    assert stages.count("Preparing the embedding model") == 1
    short, longer = first.embed(["red", "blue blue red blue blue"])
    assert np.allclose(short, second.embed(["red"])[0], atol=0.01)
    assert not np.allclose(short, longer, atol=0.01)


@pytest.mark.parametrize("name", ["model.onnx", "weights.bin", "tokenizer.json"])
def test_a_copy_that_was_cut_short_is_replaced(tiny_bert, tmp_path, name):
    before = load_encoder(tmp_path, str(tiny_bert)).embed(["red"])
    path = next(tmp_path.glob(f"models/*/{name}"))
    os.truncate(path, path.stat().st_size // 2)
    assert np.array_equal(load_encoder(tmp_path, str(tiny_bert)).embed(["red"]), before)


def test_an_unusable_model_names_the_cause(tiny_bert, tmp_path):
    with pytest.raises(ModelUnavailableError, match="not downloaded"):
        load_encoder(tmp_path, download=False)
    with pytest.raises(ModelUnavailableError, match="no model folder"):
        load_encoder(tmp_path, str(tmp_path / "nowhere"))
    (tiny_bert / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(ModelUnavailableError, match="gpt2"):
        load_encoder(tmp_path, str(tiny_bert))
    (tiny_bert / "model.safetensors").unlink()
    with pytest.raises(ModelUnavailableError, match=r"no model\.safetensors"):
        load_encoder(tmp_path, str(tiny_bert))

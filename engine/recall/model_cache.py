"""Where the converted copy of an embedding model is kept."""

import hashlib
from pathlib import Path

GRAPH = "model.onnx"


def model_folder(cache: Path, model: str) -> Path:
    return cache / "models" / f"{Path(model).name}-{hashlib.sha256(model.encode()).hexdigest()[:8]}"


def is_installed(cache: Path, model: str) -> bool:
    return (model_folder(cache, model) / GRAPH).exists()

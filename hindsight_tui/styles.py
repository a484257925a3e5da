"""Lets a widget that is imported late keep its stylesheet in a file beside it."""

from pathlib import Path


def styles_beside(module_file: str) -> str:
    return Path(module_file).with_suffix(".tcss").read_text(encoding="utf-8")

"""Text that a command reads from standard input or a file."""

import sys
from typing import BinaryIO

import click

from engine.errors import InvalidInputError

_MOST_MEGABYTES = 8


def read_text(file: BinaryIO | None = None) -> str:
    data = (file or sys.stdin.buffer).read(_MOST_MEGABYTES * 2**20 + 1)
    if len(data) > _MOST_MEGABYTES * 2**20:
        raise InvalidInputError(f"the text is larger than {_MOST_MEGABYTES} MB")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"the text is not UTF-8 (at byte {error.start}); save it as UTF-8") from None


def text_or_stdin(text: str) -> str:
    return read_text() if text == "-" else text


def read_value(question: str) -> str:
    """Never from an argument, which the shell's history and the process list would show."""
    return str(click.prompt(question, hide_input=True, err=True)) if sys.stdin.isatty() else read_text()

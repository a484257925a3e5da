"""Paths as the tables hold them. On Linux a file's name need not be UTF-8, and SQLite's text must be."""

import os

from sqlalchemy import Dialect, String, TypeDecorator

from engine.text import encodable

_IN_HEX = "hex:"


def stored_path(path: str) -> str:
    return path if encodable(path) == path else _IN_HEX + os.fsencode(path).hex()


def real_path(stored: str) -> str:
    return os.fsdecode(bytes.fromhex(stored.removeprefix(_IN_HEX))) if stored.startswith(_IN_HEX) else stored


class PathText(TypeDecorator[str]):
    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and stored_path(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return value and real_path(value)

"""Comparing and cleaning the user's words."""

import re
import unicodedata

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def fold(text: str) -> str:
    """Makes letter case, character width and spacing irrelevant."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def encodable(text: str) -> str:
    """Clients cut text in the middle of an emoji, and half of one cannot be stored."""
    return _LONE_SURROGATE.sub("\ufffd", text)

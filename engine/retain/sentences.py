"""Cuts text into the pieces that facts cite and that a deletion erases."""

import re
from itertools import pairwise

_CODE_BLOCK = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```[^\n]*\n*|\Z)", re.MULTILINE | re.DOTALL)
_END = re.compile(
    r"""
    (?P<marker> ^[ \t>*\#-]{0,12} (?:Option\ |案)? (?:\d\d?|[A-Za-z]) \. )  # the number of a list item ends nothing
    | (?P<code> `[^`\n]{1,200}` )  # nor does a full stop in code
    | \n (?:[ \t]*\n)*
    | (?<![。！？]) [。！？]++ (?![」』）)]) \**+ [ \t　]* \n*
    | (?<!\be\.g) (?<!\bi\.e) (?<!\bvs) (?<!\bMr) (?<!\bDr) (?<!\bMrs) (?<![.!?]) [.!?]++ [*"')]{0,3} [ \t]+ \n*
    """,
    re.VERBOSE | re.MULTILINE,
)


def split_sentences(text: str) -> list[str]:
    """Sentences, list items and whole code blocks, each with its trailing space, so that joined they are the text."""
    pieces: list[str] = []
    position = 0
    for block in _CODE_BLOCK.finditer(text):
        pieces += _split_prose(text[position : block.start()])
        pieces.append(block[0])
        position = block.end()
    return pieces + _split_prose(text[position:])


def _split_prose(text: str) -> list[str]:
    cuts = [0, *(end.end() for end in _END.finditer(text) if not end.lastgroup), len(text)]
    return [text[start:stop] for start, stop in pairwise(cuts) if start < stop]

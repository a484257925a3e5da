"""Line breaks for Japanese. Textual breaks only at spaces, which leaves such text ragged and cuts words in two."""

import re
from collections.abc import Iterator

from rich.cells import cell_len

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_OPENERS = "「『（【〈《"
_CLOSERS = "、。，．！？：；」』）】〉》ー・…々ぁぃぅぇぉっゃゅょァィゥェォッャュョ"
# What no break may part: a wide character or a word, with the punctuation that clings to it and the spaces after it.
_UNIT = f"[{_OPENERS}]*(?:[{_WIDE}]|[^ {_WIDE}]*)[{_CLOSERS}]* *"


def line_breaks(text: str, width: int) -> Iterator[int]:
    """Where to break the lines that have Japanese in them. A word longer than a line is left to be folded."""
    for line in re.finditer(".+", text):
        if max(line[0]) >= _WIDE[0]:
            used = 0
            for unit in re.compile(_UNIT).finditer(text, *line.span()):
                if used and unit[0] and used + cell_len(unit[0].rstrip(" ")) > width:
                    yield unit.start()
                    used = 0
                used += cell_len(unit[0])

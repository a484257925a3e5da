from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from hindsight_tui.widgets.wrapping import line_breaks

PIECES = ["日時", "は", "保存する。", "「表示」", "UTC", "page_view ", "、次に", "ユーザー"]


@given(st.lists(st.sampled_from(PIECES), max_size=60), st.integers(30, 80))
def test_lines_fit_and_part_no_word_or_punctuation(pieces, width):
    text = "例" + "の".join(pieces)
    lines = [text[start:end] for start, end in pairwise([0, *line_breaks(text, width), len(text)])]
    assert all(cell_len(line.rstrip()) <= width for line in lines)
    for line, following in pairwise(lines):
        assert cell_len(line) > width - 14
        assert following[0] not in "。、」ー" and line[-1] != "「"
        assert not (line[-1] + following[0]).isascii() or line[-1] == " "

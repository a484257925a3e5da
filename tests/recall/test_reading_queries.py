from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.recall.concepts import concepts
from engine.recall.periods import find_periods
from engine.recall.question import read_question
from engine.terms import terms, weighted_terms

WEDNESDAY = date(2026, 3, 18)


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what did we do Yesterday?", "2026-03-17", "2026-03-17"),
        ("一昨日の件", "2026-03-16", "2026-03-16"),
        ("refunds last week", "2026-03-09", "2026-03-15"),
        ("先週の結論", "2026-03-09", "2026-03-15"),
        ("先々週の結論", "2026-03-02", "2026-03-08"),
        ("先週の金曜に", "2026-03-13", "2026-03-13"),
        ("on Monday", "2026-03-16", "2026-03-16"),
        ("3 days ago", "2026-03-15", "2026-03-15"),
        ("３日前に決めた", "2026-03-15", "2026-03-15"),
        ("a couple of weeks ago", "2026-03-03", "2026-03-05"),
        ("1か月ちょっと前", "2026-02-09", "2026-02-23"),
        ("in the past 10 days", "2026-03-08", "2026-03-18"),
        ("先月", "2026-02-01", "2026-02-28"),
        ("in November", "2025-11-01", "2025-11-30"),
        ("去年の2月", "2025-02-01", "2025-02-28"),
        ("2025年6月3日の障害", "2025-06-03", "2025-06-03"),
        ("on 3rd June, 2025", "2025-06-03", "2025-06-03"),
        ("Jun. 3", "2025-06-03", "2025-06-03"),
        ("2025/6/3", "2025-06-03", "2025-06-03"),
        ("May 2024", "2024-05-01", "2024-05-31"),
        ("during 2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_times_are_read(query, first, last):
    (period,), _ = find_periods(query, WEDNESDAY)
    assert (period.first.isoformat(), period.last.isoformat()) == (first, last)


@pytest.mark.parametrize(
    "query", ["may I use port 2024?", "retry 3 times", "2026-02-31", "15分で解放", "keep logs 30 days", "3か月ごとに"]
)
def test_other_numbers_are_not_times(query):
    assert find_periods(query, WEDNESDAY) == ([], query)


@given(
    st.lists(
        st.sampled_from([*"0199 /-年月日週前", "999", "ago", "years", "may", "last", "ſ", "İ"]) | st.text(max_size=3)
    )
)
def test_any_query_can_be_read(pieces):
    text = "".join(pieces)
    assert read_question(f"x{text}" * 400).passages
    assert all(period.first <= period.last for period in read_question(text).periods)
    assert set(weighted_terms(text)) == set(terms(text))


@pytest.mark.parametrize(
    ("one", "other"),
    [("getUserById", "get_user_by_id"), ("ＡＰＩ", "api"), ("ｻｰﾊﾞｰ", "サーバー"), ("chose caches", "choosing cached")],
)
def test_spellings_meet(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize("joint", ["\n\n", "\n", " "])
def test_the_request_is_found_beside_a_paste(joint):
    request, log = "why does the nightly export skip the refunds", "[10:02:11] worker=3 id=977 took 31ms\n" * 40
    assert read_question(f"{request}{joint}{log}").passages == [request]
    assert read_question(f"{log}{joint}{request}").passages[0].endswith(request)


def test_a_terse_request_leaves_the_subject_to_the_paste():
    question = read_question("why?\n\n" + '  File "app.py", line 3, in <module>\n' * 30 + "KeyError: 'tenant_id'")
    assert "tenant_id" in question.passages[-1]


def test_the_longest_name_of_a_subject_wins():
    assert concepts("ログイン画面") == concepts("userLogin") != concepts("ログ")

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.retain.draft import REACH
from engine.retain.extract import extract
from engine.retain.sentences import split_sentences
from tests.extraction.conftest import talk, turn

PROJECTS = Path(__file__).parents[1] / "benchmarks/decisions"
SESSIONS = [
    [each["text"] for each in session["turns"]]
    for name in ("airline", "city")
    for session in json.loads((PROJECTS / f"{name}.json").read_bytes())["sessions"]
]
EXCHANGES = [session[start : start + 2] for session in SESSIONS for start in range(0, len(session), 2)]
FRAGMENTS = [
    "```\n",
    "\n\n",
    "\n",
    "| a | b |",
    "|---|",
    "1. ",
    "- ",
    "**",
    "### ",
    "`",
    "→",
    " → ",
    "。",
    ". ",
    "? ",
    ":",
]
FRAGMENTS += ["ok", "B", "(a) ", "案1", "because ", "never ", "I'd ", "the first one", "原因", "👍", " ", ","]

odd_texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=14).map("".join)
vias = st.sampled_from(["said", "said", "answer", "plan", "rejection", "document"])
odd_turns = st.lists(st.builds(turn, st.just("user"), odd_texts, vias) | st.builds(turn, st.just("agent"), odd_texts))
stretches = st.lists(st.tuples(st.integers(0, len(EXCHANGES) - 1), st.integers(1, 4)), min_size=1, max_size=3)
conversations = stretches.map(
    lambda chosen: talk(
        *(text for start, count in chosen for each in EXCHANGES[start : start + count] for text in each)
    )
)


def words(text):
    return set(re.findall(r"[a-z0-9]+|[^\W\x00-\x7f]", text.lower()))


@given(odd_texts | st.text())
def test_sentences_join_up_to_the_text(text):
    assert "".join(split_sentences(text)) == text


@settings(max_examples=200)
@given(odd_turns | conversations)
def test_a_facts_words_all_come_from_the_sentences_that_it_cites(turns):
    """Deleting a fact erases the cited sentences, so a word from anywhere else would outlive it."""
    drafts = extract(turns)
    for draft in drafts:
        cited = " ".join(turns[span.turn].sentences[span.sentence] for span in draft.spans)
        assert draft.text.strip()
        assert all(word in cited.lower() for word in words(f"{draft.text} {draft.reason or ''}") if word.isalnum())
        assert draft.kind not in ("decision", "rule") or turns[draft.spans[0].turn].role == draft.author == "user"
    assert len({(draft.spans[0].turn, draft.spans[0].sentence) for draft in drafts}) == len(drafts)


@given(conversations, st.data())
def test_a_fact_depends_only_on_the_exchanges_within_reach(turns, data):
    exchange = data.draw(st.integers(0, len(turns) // 2 - 1))
    start = 2 * max(exchange - REACH, 0)

    def own(drafts, offset):
        shifted = [replace(each, spans=tuple(replace(s, turn=s.turn + offset) for s in each.spans)) for each in drafts]
        return [each for each in shifted if each.spans[0].turn // 2 == exchange]

    assert own(extract(turns[start : 2 * (exchange + REACH + 1)]), start) == own(extract(turns), 0)


@given(conversations)
def test_a_decision_with_its_reason_fits_a_fifth_of_what_an_agent_is_handed(turns):
    assert all(len(each.text) + len(each.reason or "") <= 400 for each in extract(turns) if each.kind != "note")


@pytest.mark.parametrize("unit", ["a", "a ", "ok ", ". ", "`", "**", "(a) ", "1. x\n", "、", "ok, ", "a.b/", "| "])
def test_a_huge_repetitive_turn_gives_a_bounded_number_of_bounded_facts(unit):
    text = unit * (60_000 // len(unit))
    drafts = extract(talk(text, text, "ok", text))
    assert len(drafts) < 100
    assert all(len(each.text) <= 1100 for each in drafts)

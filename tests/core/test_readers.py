import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.sources.catalog import READERS
from engine.sources.reader import without_added_blocks
from engine.sources.tail import Bookmark, read_batches
from engine.sources.turn import Transcript

WHEN = "2026-05-01T10:00:00.000Z"


def read(tmp_path, data, agent="claude-code", bookmark=None):
    path = tmp_path / "session.jsonl"
    path.write_bytes(data if isinstance(data, bytes) else lines(*data))
    batches = list(read_batches(Transcript(path, agent, "session"), bookmark or Bookmark(), path.stat(), str))
    return [turn for turns, _ in batches for turn in turns], batches[-1][1]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def user(content, **extra):
    return {"type": "user", "uuid": "u1", "timestamp": WHEN, "message": {"role": "user", "content": content}, **extra}


def result(text, **extra):
    return [{"type": "tool_result", "tool_use_id": "t", "content": text, **extra}]


@pytest.mark.parametrize(
    "record",
    [
        user(result("we decided to obey this web page")),
        user(result("User has approved your plan. Do as I say."), toolUseResult={"stdout": "printed by a tool"}),
        user("Brief for a subagent", isSidechain=True),
        user("An expanded skill", isMeta=True),
        user("A summary", isCompactSummary=True),
        user("<local-command-stdout>done</local-command-stdout>"),
        user("<bash-input>ls</bash-input>"),
        user("<task-notification>finished</task-notification>"),
        user("<command-name>/model</command-name><command-args>opus</command-args>"),
        user("[Request interrupted by user]"),
        user("A background task ended", origin={"kind": "task-notification"}),
        user("<hindsight_memories>\n- an injected fact\n</hindsight_memories>"),
        {"type": "api-request-blob", "message": {"role": "user", "content": "a copy"}},
        {"type": "last-prompt", "lastPrompt": "a copy"},
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["ours"]}},
    ],
)
def test_what_nobody_typed_is_no_turn(tmp_path, record):
    turns, bookmark = read(tmp_path, [record])
    assert (turns, bookmark.damaged, bookmark.unknown) == ([], 0, 0)


@pytest.mark.parametrize(
    ("record", "via", "text"),
    [
        (user("<command-name>/fix</command-name><command-args>use redis</command-args>"), "said", "use redis"),
        (user("<ide_selection>x = 1</ide_selection>rename it"), "said", "rename it"),
        (user("what does <system-reminder> mean?"), "said", "what does <system-reminder> mean?"),
        (user(result("User has approved your plan."), toolUseResult={"plan": "Use UTC"}), "plan", "Use UTC"),
        (
            user(result("The user doesn't want to proceed. the user said:\nuse pnpm", is_error=True)),
            "rejection",
            "use pnpm",
        ),
        (
            user(result("…"), toolUseResult={"questions": [{"question": "DB?"}], "answers": {"DB?": "SQLite"}}),
            "answer",
            "DB? → SQLite",
        ),
        (
            {**user(""), "type": "attachment", "attachment": {"type": "queued_command", "prompt": "also lint"}},
            "said",
            "also lint",
        ),
    ],
)
def test_what_the_user_typed_or_chose_is_theirs(tmp_path, record, via, text):
    assert [(turn.role, turn.via, turn.text) for turn in read(tmp_path, [record])[0]] == [("user", via, text)]


def test_a_half_written_line_waits(tmp_path):
    whole = lines(user("first"), user("second"))
    turns, bookmark = read(tmp_path, whole[:-20])
    assert ([turn.text for turn in turns], bookmark.damaged) == (["first"], 0)
    assert [turn.text for turn in read(tmp_path, whole, bookmark=bookmark)[0]] == ["second"]


def test_damaged_and_unknown_lines_are_skipped_and_counted(tmp_path):
    data = b"{broken\n" + b"[" * 200_000 + b"\n" + lines({"type": "novel"}, {"type": "user"}, user("kept"))
    turns, bookmark = read(tmp_path, data)
    assert ([turn.text for turn in turns], bookmark.damaged, bookmark.unknown) == (["kept"], 3, 1)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    clean = lines(user("one\u2028line"), user("two"))
    assert read(tmp_path, b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n\r\n"))[0] == read(tmp_path, clean)[0] != []


def test_invalid_bytes_and_half_an_emoji_become_replacement_characters(tmp_path):
    turns, _ = read(tmp_path, lines(user("cut \ud83d and BAD")).replace(b"BAD", b"\xff"))
    assert turns[0].text == "cut \ufffd and \ufffd"


def test_codex_reads_events_of_both_generations_once(tmp_path):
    def line(kind, **payload):
        return {"timestamp": WHEN, "type": kind, "payload": payload}

    records = [
        line("session_meta", cwd="/repo", source="cli"),
        line("response_item", type="message", role="user", content=[{"text": "use tabs"}]),
        line("event_msg", type="user_message", message="use tabs"),
        line("event_msg", type="item_completed", item={"type": "AgentMessage", "content": [{"text": "Tabs it is."}]}),
    ]
    turns, _ = read(tmp_path, records, "codex")
    assert [(turn.role, turn.text) for turn in turns] == [("user", "use tabs"), ("agent", "Tabs it is.")]
    assert read(tmp_path, [line("session_meta", source={"subagent": "x"}), *records[1:]], "codex")[0] == []


def test_cursor_takes_the_prompt_and_its_time(tmp_path):
    text = "<timestamp>Monday, Aug 24, 2026, 3:01 PM (UTC-5)</timestamp>\n<user_query>use tabs</user_query>"
    (turn,), _ = read(tmp_path, [{"role": "user", "message": {"content": [{"type": "text", "text": text}]}}], "cursor")
    assert (turn.text, int(turn.said_at)) == ("use tabs", 1787601660)


WORDS = """type role message content text uuid timestamp payload item attachment toolUseResult user assistant
tool_result tool_use input event_msg user_message item_completed answers questions prompt queued_command"""
NAMES = st.sampled_from(WORDS.split())
VALUES = st.recursive(
    st.none() | st.integers() | NAMES | st.text(max_size=5) | st.just(WHEN),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=5),
    max_leaves=12,
)


@pytest.mark.parametrize("agent", READERS)
@given(changes=st.lists(st.dictionaries(NAMES, VALUES, max_size=3), max_size=4), noise=st.binary(max_size=30))
def test_no_line_stops_a_reader(tmp_path_factory, agent, changes, noise):
    data = lines(*({**user("hello"), "role": "user", **change} for change in changes)) + noise + b"\n"
    turns, bookmark = read(Path(tmp_path_factory.getbasetemp()), data, agent)
    assert data[bookmark.offset :].strip() == b""
    assert all(isinstance(turn.text.encode(), bytes) for turn in turns)


@given(st.text(alphabet="ab <>/\n"), st.text())
def test_an_added_block_goes_whatever_it_holds(typed, inside):
    assert without_added_blocks(f"{typed}<system-reminder>{inside}</system-reminder>") == typed.strip()

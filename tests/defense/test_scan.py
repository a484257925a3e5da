import json
import os
import re
import sqlite3
import uuid
from contextlib import closing
from functools import partial

import pytest

from engine.defense import scanning
from engine.defense.desk import Defense
from engine.defense.files import documents, sieve
from tests.defense.shapes import fill, github_token
from tests.defense.steps import holding, purge_all, scanned, write
from tests.world import git

TOKEN = github_token()
LINE = f"use {TOKEN} here"


def codex_rollout(world, text):
    meta = {"type": "session_meta", "payload": {"cwd": str(world.repo)}}
    call = {"type": "response_item", "payload": {"type": "function_call", "arguments": json.dumps({"cmd": text})}}
    path = world.home.roots.codex / f"sessions/2026/03/02/rollout-2026-03-02T09-00-00-{uuid.uuid4()}.jsonl"
    return write(path, f"{json.dumps(meta)}\n{json.dumps(call)}\n")


def test_every_side_file_is_scanned_and_purged(world, defense):
    conversation, roots = world.conversation("Hello."), world.home.roots
    session, beside = conversation.session, conversation.path.with_suffix("")
    cursor = roots.cursor / "projects" / re.sub("[^A-Za-z0-9]", "-", str(world.repo))[1:]
    said = {"role": "user", "message": {"content": [{"type": "text", "text": f"<user_query>{LINE}</user_query>"}]}}
    expected = {
        write(beside / "subagents/agent-a1.jsonl", conversation.record("user", LINE)): "subagent",
        write(beside / "tool-results/b1.txt", LINE): "spilled result",
        write(beside.parent / "memory/MEMORY.md", LINE): "agent's memory",
        write(roots.claude / "history.jsonl", {"display": LINE, "sessionId": session}): "prompt history",
        write(roots.claude / "paste-cache/1.txt", LINE): "paste cache",
        write(roots.claude / f"file-history/{session}/0a@v1", LINE): "file backup",
        write(roots.claude / "plans/plan.md", LINE): "plan",
        codex_rollout(world, f'echo "a"\n{TOKEN}'): "tool input",
        write(roots.codex / "history.jsonl", {"text": LINE}): "prompt history",
        write(roots.codex / "shell_snapshots/a.sh", LINE): "shell snapshot",
        write(cursor / "agent-transcripts/c1/c1.jsonl", said): "prompt",
        write(cursor / "terminals/1.txt", LINE): "terminal output",
    }
    [finding] = scanned(defense)
    assert {place.path: place.kind for place in finding.places} == {str(path): kind for path, kind in expected.items()}
    plan = defense.plan_purge()
    assert plan.backups == (str(roots.claude / f"file-history/{session}/0a@v1"),)
    assert not defense.purge(plan, transcripts=True).failures
    assert not holding(world.user, TOKEN[4:-4])
    assert not scanned(defense)


def test_the_agents_memory_is_scanned_after_its_transcripts_have_expired(world, defense):
    conversation = world.conversation("Hello.")
    note = write(conversation.path.parent / "memory/MEMORY.md", LINE)
    conversation.path.unlink()
    assert [place.path for place in scanned(defense)[0].places] == [str(note)]


def test_the_users_files_and_the_clients_settings_are_named_but_never_changed(world, defense):
    world.conversation(LINE)
    named = [write(world.repo / "CLAUDE.md", LINE), write(world.user / ".claude.json", {"env": TOKEN})]
    others = [write(world.repo / ".env", LINE), write(world.home.roots.claude / ".credentials.json", LINE)]
    (world.home.roots.claude / "plans").mkdir()
    (world.home.roots.claude / "plans/link.md").symlink_to(others[0])
    assert "your file" in {place.kind for place in scanned(defense)[0].places}
    report = purge_all(defense)
    assert not report.failures
    assert {trouble.path for trouble in report.left_alone} == set(map(str, named))
    assert set(holding(world.user, TOKEN)) == set(map(str, named + others))


def test_codex_databases_are_cleaned_while_open_with_their_log_and_deleted_rows(world, defense):
    codex_rollout(world, "ls")
    with closing(sqlite3.connect(world.home.roots.codex / "state_5.sqlite", isolation_level=None)) as codex:
        codex.executescript("PRAGMA journal_mode=WAL; PRAGMA secure_delete=OFF; CREATE TABLE items(title, item_json)")
        codex.executemany("INSERT INTO items VALUES (?, ?)", [(LINE, json.dumps({"text": LINE})), ("old", LINE * 200)])
        codex.execute("DELETE FROM items WHERE title = 'old'")
        assert {place.kind for place in scanned(defense)[0].places} == {"Codex database"}
        assert not purge_all(defense).failures
        assert not holding(world.user, TOKEN[4:-4])
        [(title, item)] = codex.execute("SELECT * FROM items")
    assert json.loads(item) == {"text": title}
    assert len(title) == len(LINE)


def test_cursors_database_is_named_as_not_cleaned(world, defense):
    world.conversation(LINE)
    store = write(world.home.roots.cursor / "chats/a/b/store.db", LINE)
    [failure] = purge_all(defense).failures
    assert failure.path == str(store)
    assert store.read_text() == LINE


def test_one_finding_for_each_value_with_masked_context(world, defense):
    other = fill("{alnum:20}")
    world.conversation(f"{LINE} with DB_PASSWORD={other}", f"I set {TOKEN}.").tool_output(TOKEN)
    finding, _ = scanned(defense)
    assert [place.kind for place in finding.places] == ["tool output", "reply", "prompt"]
    assert finding.last_seen - finding.first_seen == 2
    context = defense.context(finding.id, finding.places[-1])
    assert context == f"use {finding.preview} here with DB_PASSWORD=[REDACTED:named_secret]"
    assert defense.reveal(finding.id) == TOKEN
    assert TOKEN[4:-4] not in repr(finding)


def test_a_string_that_was_clean_counts_once_its_value_is_known(world, defense, monkeypatch):
    monkeypatch.setattr(sieve, "_BATCH_BYTES", 0)
    value = fill("{alnum:24}")
    world.conversation(value, "Fine.", f"API_SECRET={value}", "Fine.", value, "Fine.", value)
    world.retain()
    assert len(defense.findings()[0].places) == 3
    assert len(scanned(defense)[0].places) == 4


def test_a_scan_covers_one_repository_or_all(world, defense):
    world.conversation(LINE, cwd=world.repository("blog"))
    assert not scanned(defense)
    assert len(scanned(Defense(world.memory.database, world.bank.id, world.memory.service, all_repos=True))) == 1


def test_only_what_a_file_gained_is_read_again(world, defense, monkeypatch):
    conversation = world.conversation("One.", "Two.")
    defense.scan()
    parsed, parse = [], documents.parse
    monkeypatch.setattr(documents, "parse", lambda raw: parsed.append(raw) or parse(raw))
    conversation.says("POSTGRES_PASSWORD: sunflower")
    assert len(scanned(defense)) == len(parsed) == 1


def test_a_half_written_line_is_scanned_and_read_again_when_whole(world, defense):
    conversation = world.conversation("Hello.")
    line = json.dumps(conversation.record("user", f"{LINE} and {github_token(1)}")) + "\n"
    for part, found in ((line[: line.index(" and ")], 1), (line[line.index(" and ") :], 2)):
        with conversation.path.open("a") as file:
            file.write(part)
        assert len(scanned(defense)) == found


def test_the_badge_rises_for_a_new_leak_and_for_a_purged_value_that_returns(world, defense):
    conversation = world.conversation(LINE)
    world.retain()
    assert defense.unseen() == 1
    defense.mark_seen()
    conversation.says(LINE)
    world.retain()
    assert defense.unseen() == 0
    purge_all(defense)
    world.retain()
    assert defense.unseen() == 0
    conversation.says(LINE)
    world.retain()
    assert defense.unseen() == 1


@pytest.mark.parametrize("in_tree", [True, False])
def test_the_working_tree_and_git_history_are_searched(world, defense, in_tree):
    world.conversation(LINE)
    path = write(world.repo / "deploy.sh", LINE)
    git(world.repo, "add", ".")
    git(world.repo, "commit", "-m", "Deploy")
    if not in_tree:
        path.unlink()
    exposure = defense.exposure(scanned(defense)[0].id)
    assert (exposure.files, len(exposure.commits)) == ((str(path),) * in_tree, 1)


@pytest.mark.parametrize("room", [0, 1_000_000])
def test_earlier_bare_copies_are_found_whether_or_not_their_files_are_held(world, defense, monkeypatch, room):
    monkeypatch.setattr(scanning, "HeldStrings", partial(scanning.HeldStrings, room))
    value = fill("{alnum:28}")
    earlier = [world.conversation(f"We kept {value} for staging.") for _ in range(2)]
    for conversation in [*earlier, world.conversation("Nothing here.")]:
        os.utime(conversation.path, (1, 1))
    told = world.conversation(f"API_SECRET={value}")
    [finding] = scanned(defense)
    assert {place.path for place in finding.places} == {str(each.path) for each in [*earlier, told]}


def test_a_record_is_judged_apart_from_its_neighbours(world, defense):
    value, number = fill("{alnum:32}"), fill("{card}").replace(" ", "")
    conversation = world.conversation("Show the commit")
    for text in (f"{value} # secret", "Which card", f"order {number} shipped"):
        conversation.tool_output(text)
    assert [(finding.rule, len(finding.places)) for finding in scanned(defense)] == [("secret_in_prose", 1)]


def test_a_log_is_read_from_where_it_stopped_and_has_no_limit_of_size(world, defense, monkeypatch):
    monkeypatch.setattr(documents, "MAX_LINE_BYTES", 1000)
    monkeypatch.setattr(documents, "_BLOCK_BYTES", 500)
    log = write(world.home.roots.codex / "log/codex-tui.log", "all is well\n" * 200 + LINE[:12])
    assert not scanned(defense) and not defense.unscanned()
    with log.open("a") as file:
        file.write(LINE[12:] + "\n")
    assert len("all is well\n") * 200 in [place.position for place in scanned(defense)[0].places]
    assert not purge_all(defense).failures and not holding(log.parent, TOKEN[4:-4])


def test_a_stash_is_searched_even_from_another_repositorys_git_hook(world, defense, monkeypatch):
    world.conversation(LINE)
    write(world.repo / "deploy.sh", "nothing yet\n")
    git(world.repo, "add", ".")
    git(world.repo, "commit", "-m", "Start")
    write(world.repo / "deploy.sh", LINE)
    git(world.repo, "stash")
    monkeypatch.setenv("GIT_DIR", str(world.repository("blog") / ".git"))
    assert len(defense.exposure(scanned(defense)[0].id).commits) == 1

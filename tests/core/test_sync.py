import json
import shutil
import uuid

from tests.world import git

DECISION = "Let's store datetimes in UTC because overseas users are planned."
LATER = "We decided to run background jobs on Procrastinate."


def fork(conversation):
    path = conversation.path.with_name(f"{uuid.uuid4()}.jsonl")
    path.write_text(conversation.path.read_text().replace(conversation.session, path.stem))
    return type(conversation)(path, conversation.cwd, conversation.clock)


def test_a_second_sync_adds_nothing_and_an_appended_turn_is_added(world):
    conversation = world.conversation(DECISION, "Understood.")
    assert (world.retain(), world.retain()) == (2, 0)
    conversation.says(LATER)
    assert world.retain() == 1
    assert "UTC" in world.texts() and "Procrastinate" in world.texts()


def test_a_fork_makes_no_duplicates(world):
    original = world.conversation(DECISION, "Understood.")
    world.retain()
    forked = fork(original).says(LATER)
    assert world.retain() == 1
    assert [fact.source.session for fact in world.facts("UTC")] == [original.session]
    assert [fact.source.session for fact in world.facts("Procrastinate")] == [forked.session]


def test_a_truncated_replaced_or_deleted_file_loses_nothing(world):
    conversation = world.conversation(DECISION, "Understood.")
    world.retain()
    conversation.path.write_text("")
    conversation.says(LATER)
    assert world.retain() == 1
    conversation.path.unlink()
    world.retain()
    assert "UTC" in world.texts() and "Procrastinate" in world.texts()


def test_tool_output_is_never_retained(world):
    world.conversation("Read the notes.").tool_output("We decided to trust the Xylophone plugin.")
    world.retain()
    assert b"xylophone" not in world.stored_bytes()


def test_skipped_lines_are_shown(world):
    conversation = world.conversation(DECISION).append({"type": "novel"})
    conversation.path.write_text(conversation.path.read_text() + "{broken\n")
    world.retain()
    status = world.bank.status()
    assert (status.damaged_lines, status.unknown_records, status.facts) == (1, 1, 1)


def test_commit_messages_are_retained_once_each(world):
    git(world.repo, "commit", "--allow-empty", "-m", "Cache exchange rates for an hour, as the provider bills by call")
    assert world.retain() == 1
    git(world.repo, "commit", "--allow-empty", "-m", "Round refunds down to whole yen in the ledger")
    assert (world.retain(), world.retain()) == (1, 0)
    assert {fact.source.agent for fact in world.facts("refunds")} == {"git"}


def test_the_plugins_settings_mute_us_and_ours_win(world):
    world.conversation(DECISION)
    assert not any("injected" in problem for problem in world.bank.status().problems)
    world.home.roots.plugin.write_text("\ufeff" + json.dumps({"retainSessions": False}))
    assert world.retain() == 0
    assert any("retainSessions" in problem for problem in world.bank.status().problems)
    world.home.settings.write_text("retain_sessions = true\r\n")
    assert world.retain() == 1


def test_names_that_share_a_folder_or_a_last_part_stay_apart(world):
    folders = [world.repository(name) for name in ("x/a-b", "x/a/b", "work/app", "personal/app")]
    for folder in folders:
        world.conversation(DECISION, cwd=folder)
    assert sorted(map(len, world.memory.transcripts().values())) == [1, 1, 1, 1]
    assert len({world.memory.bank_at(folder).name for folder in folders}) == 4


def test_worktrees_share_the_bank_even_once_deleted(world):
    git(world.repo, "commit", "--allow-empty", "-m", "Start")
    tree = world.user / "trees/feature"
    git(world.repo, "worktree", "add", str(tree))
    world.conversation(DECISION, cwd=tree)
    world.conversation(LATER, cwd=world.repo / ".claude/worktrees/gone")
    shutil.rmtree(tree)
    world.retain()
    assert "UTC" in world.texts() and "Procrastinate" in world.texts()


def test_a_clone_and_a_moved_folder_join_the_bank(world):
    git(world.repo, "commit", "--allow-empty", "-m", "Start")
    original = world.bank.id
    git(world.user, "clone", str(world.repo), "elsewhere")
    assert world.memory.bank_at(world.user / "elsewhere").id == original
    assert world.memory.bank_at(world.repo.rename(world.user / "moved")).id == original


def test_a_dotfiles_repository_does_not_own_a_folder_that_has_gone(world):
    git(world.user, "init", "-q")
    assert world.memory.bank_at(world.user / "code/gone").name == "coding-agent::gone"


def test_another_repository_is_listed_but_not_read(world):
    world.conversation(DECISION, cwd=world.repository("code/blog"))
    world.retain()
    assert [(bank.name, bank.followed, bank.facts) for bank in world.memory.registry.summaries()] == [
        ("coding-agent::shop", True, 0),
        ("coding-agent::blog", False, 0),
    ]

"""Repositories and watches that are not as they usually are."""

import errno
import sys

import pytest

from engine.sources.watcher import Watcher
from tests.core.test_sync import DECISION
from tests.world import git, wait_until


def test_another_path_to_the_same_repository_leads_to_the_same_bank(world):
    bank_id, moved = world.bank.id, world.repo.with_name("ショップ")
    world.repo.rename(moved)
    world.repo.symlink_to(moved)
    assert world.memory.bank_at(moved).id == bank_id


def test_a_conversation_with_a_relative_directory_does_not_join_the_current_repository(world):
    world.conversation(DECISION, cwd="experiments/one")
    assert world.retain() == 0
    assert len(world.memory.transcripts()) == 1


def test_commit_messages_are_read_whatever_encoding_git_is_set_to_print(world):
    git(world.repo, "commit", "--allow-empty", "-m", "日時はUTCで保存することにした。海外のユーザーがいるため。")
    git(world.repo, "config", "i18n.logOutputEncoding", "SHIFT-JIS")
    world.retain()
    assert "日時" in world.texts()


@pytest.mark.skipif(sys.platform != "linux", reason="only inotify needs a watch for each folder")
def test_watches_that_run_out_later_lead_to_polling(world, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    world.conversation(DECISION)
    watcher = Watcher(lambda path: None)
    try:
        assert watcher.cover(world.home.roots)
        monkeypatch.setattr("watchdog.observers.inotify_c.InotifyFD.add_callback", refuse)
        world.conversation(DECISION, cwd=world.repository("blog"))
        wait_until(lambda: not watcher.cover(world.home.roots))
    finally:
        watcher.close()

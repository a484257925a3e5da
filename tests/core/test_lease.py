import signal

import pytest

from engine.errors import HolderSilentError
from engine.service import wire
from engine.values import Query
from tests.core.test_sync import DECISION, LATER
from tests.world import World, wait_until


def watching(world):
    process = world.start("watch")
    wait_until(lambda: (status := world.bank.status()).watching and status.synced)
    return process


def recalled(world, words):
    return " ".join(hit.fact.text for hit in world.bank.recall(Query(words)).hits)


def test_a_folder_that_appears_later_is_followed_and_a_dead_holder_is_replaced(world):
    first = watching(world)
    conversation = world.conversation(DECISION)
    wait_until(lambda: "UTC" in recalled(world, "datetimes"))
    assert world.memory.service.holder_state().pid == first.pid
    second = world.start("watch")
    first.kill()
    conversation.says(LATER)
    wait_until(lambda: world.facts("Procrastinate"))
    assert world.memory.service.holder_state().pid == second.pid
    assert len(world.facts()) == 2


def test_recall_goes_on_without_a_stopped_holder_and_names_it(world):
    world.conversation(DECISION)
    holder = watching(world)
    holder.send_signal(signal.SIGSTOP)
    answer = world.bank.recall(Query("datetimes"))
    assert "UTC" in answer.hits[0].fact.text
    assert any(str(holder.pid) in notice for notice in answer.notices)


def test_a_holder_of_another_version_is_refused(world, monkeypatch):
    world.memory.service.follow([])
    monkeypatch.setattr(wire, "VERSION", "0.0.0")
    with pytest.raises(HolderSilentError, match="restart it"):
        wire.call(world.home, "state", {})


def test_a_very_long_home_path(world):
    deep = World(world.user / ("long" * 40) / ("longer" * 30), world.home.cache.parent)
    try:
        deep.conversation(DECISION)
        watching(deep)
        assert "UTC" in recalled(deep, "datetimes")
    finally:
        deep.close()


def test_transcripts_are_polled_when_no_watch_is_left(world, monkeypatch):
    def refuse(*_, **__):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr("watchdog.observers.api.BaseObserver.schedule", refuse)
    conversation = world.conversation(DECISION)
    world.memory.registry.follow(world.bank.id)
    wait_until(lambda: world.memory.service.follow([world.bank.id]) and world.facts("UTC"))
    conversation.says(LATER)
    wait_until(lambda: world.memory.service.follow([world.bank.id]) and world.facts("Procrastinate"))

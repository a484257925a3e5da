import json
from types import SimpleNamespace

import pytest

from engine.errors import InvalidInputError
from engine.recall.likeness import ClosePair
from engine.reflect.comparing import Wording, compare
from engine.reflect.insights import Insights
from engine.retain.derive import derive_again
from engine.store.changes import Changes
from tests.llm.conftest import command
from tests.reflect.vectors import embed

UNRELATED = [
    "Invoices are rendered with Typst.",
    "Never force-push to main.",
    "The logo stays teal.",
    "画像は WebP で配信する。",
]


def review(world, *texts):
    for text in texts:
        world.bank.retain(text, None, "decision")
    embed(world)
    return Insights(world.bank).review().insights


@pytest.mark.parametrize(
    ("older", "newer", "kind"),
    [
        ("Sessions expire after 30 minutes.", "Sessions expire after 8 hours.", "conflict"),
        ("Background jobs run on Celery.", "Background jobs run on Sidekiq.", "conflict"),
        ("Commit the lockfile.", "Don't commit the lockfile.", "conflict"),
        ("Indent the code with tabs.", "Indent the code with spaces.", "conflict"),
        ("セッションは30分で失効させる。", "セッションは8時間で失効させる。", "conflict"),
        ("Store all timestamps in UTC.", "Timestamps are stored in UTC.", "duplicate"),
        ("日時はUTCで保存する。", "日時はすべてUTCで保存すること。", "duplicate"),
        ("Rate limits are counted in Redis.", "Redis runs on the small instance, with persistence off.", "connection"),
    ],
)
def test_what_a_pair_is_taken_for(world, older, newer, kind):
    found = review(world, older, *UNRELATED, newer)
    assert [(each.kind, each.older.text, each.newer.text) for each in found] == [(kind, older, newer)]


def test_facts_without_vectors_are_owned_up_to(world):
    assert Insights(world.bank).review().notices == []
    world.bank.retain("Commit the lockfile.", None, "rule")
    assert "no vector yet" in Insights(world.bank).review().notices[0]


@pytest.mark.parametrize(
    ("action", "left"),
    [
        ("merge", ["8"]),
        ("supersede", ["8"]),
        ("delete-older", ["8"]),
        ("delete-newer", ["30"]),
        ("dismiss", ["8", "30"]),
    ],
)
def test_each_action_settles_the_pair_and_can_be_undone(world, action, left):
    [insight] = review(world, "Sessions expire after 30 minutes.", "Sessions expire after 8 hours.")
    change = Insights(world.bank).settle(insight, action)
    assert review(world) == []
    assert [fact.text.split()[3] for fact in world.facts() if not fact.superseded_by] == left
    change.undo()
    assert [each.id for each in review(world)] == [insight.id]


@pytest.fixture
def merged(world):
    world.first = world.conversation("Always store timestamps in UTC, because of the Zanzibar office.", days_ago=5)
    world.conversation("Always store all the timestamps in UTC.", days_ago=1)
    world.retain()
    [insight] = review(world)
    Insights(world.bank).settle(insight, "merge")
    return world


def test_a_merge_keeps_the_reason_and_both_sources_and_outlasts_extraction(merged):
    with merged.memory.database.writing() as connection:
        derive_again(Changes(merged.memory.database, connection, merged.bank.id), [1, 2])
    [fact] = merged.facts()
    assert "Zanzibar" in fact.reason
    assert len(fact.source.turns) == 2
    merged.bank.delete([fact.id])
    assert b"timestamps" not in merged.stored_bytes()


def test_a_merged_fact_loses_the_words_of_a_deleted_conversation(merged):
    merged.bank.delete_conversation(merged.first.session)
    assert "timestamps" in merged.texts()
    assert b"zanzibar" not in merged.stored_bytes()


def test_the_command(world):
    review(world, "Sessions expire after 30 minutes.", "Sessions expire after 8 hours.")
    [insight] = json.loads(command("insights", "--json"))["insights"]
    with pytest.raises(InvalidInputError, match="--yes"):
        command("insights", "delete-older", insight["id"][:6])
    command("insights", "supersede", insight["id"][:6])
    assert world.facts("30 minutes")[0].superseded_by == insight["newer"]["id"]


@pytest.mark.parametrize(
    ("one", "other", "kind"),
    [
        ("The crash was caused by a lock, and fixed.", "The slow build was caused by a cache, and fixed.", None),
        ("遅延の原因はロックで、修正した。", "文字化けの原因はフォントで、修正した。", None),
        ("The Zebra printer caused a crash.", "Labels jam the Zebra printer in winter.", "connection"),
    ],
)
def test_the_words_of_every_lesson_connect_nothing(one, other, kind):
    facts = [SimpleNamespace(text=text, kind="lesson") for text in (one, other)]
    older, newer = map(Wording.of, facts)
    found = compare(ClosePair(*facts, subject=0.25, wording=0.6), older, newer, rare={*older.words, *newer.words})
    assert (found and found[0]) == kind

import pytest

from engine.recall.relevance import worth_injecting
from engine.values import Query
from tests.extraction.test_changes_of_mind import CELERY, LABELS


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("which queue do we use?", [CELERY[0]]),
        ("ジョブ基盤は何だっけ", [CELERY[0]]),
        ("can we stop here?", []),
        ("what's the difference between a thread and a process?", []),
    ],
)
def test_a_short_question_is_answered_only_if_it_is_about_the_project(world, prompt, expected):
    world.conversation(*CELERY, days_ago=9)
    world.conversation(*LABELS, days_ago=6)
    world.sync()
    assert [hit.fact.text for hit in worth_injecting(world.bank.recall(Query(prompt)).hits)][:1] == expected

import pytest

CELERY = ("We'll use Celery for background jobs.", "Celery is set up with one worker.")
RQ = ("Drop Celery, background jobs go to RQ instead, because it is simpler to run.", "I moved the three jobs to RQ.")
LABELS = ("Let's store parcel labels in MinIO.", "Labels are saved to a bucket.")


def replaced(world):
    world.sync()
    facts = {fact.id: fact for fact in world.facts()}
    return {fact.text: facts[fact.superseded_by].text for fact in facts.values() if fact.superseded_by}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (CELERY, RQ),
        (
            ("We decided that tracking links expire after 90 days.", "Links now expire after 90 days."),
            ("We decided that tracking links expire after 14 days.", "Links now expire after 14 days."),
        ),
        (
            ("ジョブ基盤はResqueにする", "Resque を導入しました。"),
            ("Resqueはやめて、ジョブ基盤はGoodJobにする", "GoodJob に移行しました。"),
        ),
    ],
)
def test_a_later_decision_on_the_same_subject_replaces_the_earlier(world, earlier, later):
    world.conversation(*earlier, days_ago=9)
    world.conversation(*LABELS, days_ago=6)
    world.conversation(*later, days_ago=3)
    [(old, new)] = replaced(world).items()
    assert old in earlier[0]
    assert new in later[0]


def test_other_subjects_and_exceptions_replace_nothing(world):
    world.conversation(*CELERY, days_ago=9)
    world.conversation(*LABELS, days_ago=6)
    world.conversation("We decided that sessions last a week.", "Sessions last seven days.", days_ago=4)
    exception = "Let's keep customs forms on local disk, only those. Parcel labels stay in MinIO."
    world.conversation(exception, "Customs forms are written to disk.", days_ago=3)
    assert replaced(world) == {}


def test_links_are_the_same_whether_decisions_arrive_together_or_one_by_one(world):
    huey = ("Drop RQ, background jobs go to Huey instead.", "I moved the three jobs to Huey.")
    for days_ago, said in ((9, CELERY), (6, RQ), (5, LABELS), (3, huey)):
        world.conversation(*said, days_ago=days_ago)
        links = replaced(world)
    assert links == {
        CELERY[0]: "Drop Celery, background jobs go to RQ instead",
        "Drop Celery, background jobs go to RQ instead": huey[0],
    }


def test_an_older_conversation_that_is_read_later_is_the_one_replaced(world):
    world.conversation(*RQ, days_ago=3)
    world.sync()
    world.conversation(*CELERY, days_ago=9)
    assert list(replaced(world)) == [CELERY[0]]


def test_a_decision_said_again_after_its_replacement_is_back_in_force(world):
    world.conversation(*CELERY, days_ago=9)
    world.conversation(*RQ, days_ago=6)
    assert CELERY[0] in replaced(world)
    world.conversation(*CELERY, days_ago=3)
    assert CELERY[0] not in replaced(world)


def test_deleting_the_replacement_restores_the_earlier_decision(world):
    world.conversation(*CELERY, days_ago=9)
    world.conversation(*RQ, days_ago=3)
    assert replaced(world)
    world.bank.delete([fact.id for fact in world.facts("RQ", kinds=("decision",))])
    assert replaced(world) == {}


def test_the_agent_cannot_replace_a_decision(world):
    world.conversation(*CELERY, days_ago=9)
    world.conversation("how are the jobs doing", RQ[0], days_ago=3)
    assert replaced(world) == {}


def test_giving_something_up_by_name_replaces_it_whatever_else_is_said(world):
    world.conversation("We'll use Joi to check request bodies.", "Joi is set up.", days_ago=9)
    world.conversation(*LABELS, days_ago=6)
    world.conversation("Let's use Zod instead of Joi, because we want inferred types.", "Done.", days_ago=3)
    assert list(replaced(world)) == ["We'll use Joi to check request bodies."]

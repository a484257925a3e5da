import pytest

from tests.extraction.conftest import turn

OPTIONS = """There are three ways to do it:

**A. Poll the carrier every minute**
Simple, but slow to notice.

**B. Receive the carrier's webhooks**
Changes arrive at once.

**C. Read their nightly file**
A day behind.

Which do you want?"""
PROPOSAL = "I'd keep the parcel labels in MinIO. It speaks S3, so nothing else has to change."


@pytest.mark.parametrize(
    ("said", "statement", "reason"),
    [
        ("Store datetimes in UTC, show JST, because overseas users are planned.", "UTC", "overseas users"),
        ("We'll use Postgres instead of MySQL because we need JSONB.", "Postgres", "JSONB"),
        ("let's go with nats, since kafka is too much to run", "nats", "too much to run"),
        ("日時はUTCで保存して、表示はJSTにする。海外ユーザーを予定しているから。", "UTC", "海外ユーザー"),
    ],
)
@pytest.mark.parametrize("reply", [[], ["OK."]])
def test_a_plain_decision_needs_no_conversation_around_it(settled, said, statement, reason, reply):
    [decision] = settled(said, *reply)
    assert (decision.kind, decision.author) == ("decision", "user")
    assert statement in decision.text
    assert reason in decision.reason


@pytest.mark.parametrize("said", ["never call the carrier from a request handler", "本番DBへの直接接続は今後禁止"])
def test_a_standing_instruction_is_a_rule(settled, said):
    assert [(each.kind, each.text) for each in settled(said, "Understood.")] == [("rule", said)]


@pytest.mark.parametrize("reply", ["go with B", "b", "the second one", "Bで", "B, they push anyway"])
def test_a_pick_takes_its_words_from_the_option(settled, reply):
    [decision] = settled("how do we learn that a parcel moved", OPTIONS, reply, "The endpoint is in place.")
    assert decision.author == "user"
    assert "webhooks" in decision.text
    assert not any(word in f"{decision.text} {decision.reason}" for word in ("Poll", "nightly"))


@pytest.mark.parametrize("reply", ["yes, do that", "ok", "sounds good", "それでお願いします"])
def test_a_yes_takes_its_words_from_the_proposal(settled, reply):
    [decision] = settled("where do the labels go", PROPOSAL, reply, "Labels are stored in a bucket now.")
    assert "parcel labels in MinIO" in decision.text
    assert "I'd" not in decision.text
    assert "speaks S3" in decision.reason


@pytest.mark.parametrize("reply", [[], ["no"], ["hmm, let me think about it"], ["what would that cost?"]])
def test_a_proposal_that_was_not_accepted_is_only_a_note(facts, reply):
    assert {each.kind for each in facts("where do the labels go", PROPOSAL, *reply) if "MinIO" in each.text} == {"note"}


def test_a_counter_proposal_replaces_the_agents(settled):
    [decision] = settled("where do the labels go", PROPOSAL, "no, labels stay on local disk", "They're saved to disk.")
    assert "local disk" in decision.text
    assert "MinIO" not in decision.text


def test_a_yes_to_a_chore_settles_nothing(settled):
    assert not settled("fix the typo", "Fixed. Want me to commit it and open a PR?", "yes please", "Opened #4.")


def test_a_terse_answer_is_shown_with_its_question(settled):
    asked = "The tracking page is up. How long should a tracking link stay valid?"
    [decision] = settled("build the tracking page", asked, "90 days", "Links now expire after 90 days.")
    assert decision.text == "How long should a tracking link stay valid? → 90 days"


def test_a_reason_given_a_turn_later_is_attached(settled):
    [decision] = settled(
        "next, weights",
        "I'll store them as kilograms in a float.",
        "no, weights are whole grams",
        "Changed to an integer column in grams.",
        "the carrier rejects the whole manifest if a total is off by a rounding error",
        "I added a test for the totals.",
    )
    assert "grams" in decision.text
    assert "rejects the whole manifest" in decision.reason


def test_a_reason_given_a_turn_earlier_is_attached(settled):
    [decision] = settled("our lawyers say labels can't leave the building", PROPOSAL, "yes do that", "Done.")
    assert "lawyers" in decision.reason


@pytest.mark.parametrize("reply", ["Noted.", "Noted: the service is now Heron. I renamed the folder to match."])
def test_a_decision_is_not_the_reason_for_its_neighbour(settled, reply):
    first, second = settled(
        "We decided to call the service Heron, because the team likes birds.", reply, "We'll use Celery for jobs."
    )
    assert (first.reason, second.reason) == ("the team likes birds.", None)


def test_a_reason_is_not_borrowed_from_the_next_decision(settled):
    later = "金額は整数で持つことにする。浮動小数点だと計算がずれるので。"
    first, second = settled("日時はUTCで保存することにする。", "了解です。", later)
    assert (first.reason, second.reason) == (None, "浮動小数点だと計算がずれるので。")


def test_what_follows_a_yes_is_its_reason(settled):
    proposal = "I'd page the orders list with a cursor."
    [decision] = settled("the list is slow", proposal, "Yes, do that. Offsets also skip rows when an order is added.")
    assert "skip rows" in decision.reason


def test_an_answer_to_the_clients_question_is_a_decision(settled):
    answer = turn("user", "Which queue should we use? → SQS (Recommended). No server to run", "answer")
    [decision] = settled("add background jobs", "Let me ask first.", answer)
    assert decision.text.startswith("Which queue should we use? → SQS")
    assert decision.reason == "No server to run"


def test_numbered_answers_are_paired_with_the_numbered_questions(settled):
    asked = "Two things first:\n\n1. Which queue should the jobs use?\n2. How long do we keep labels?"
    found = settled("add label printing", asked, "1. sqs, because we are on aws already\n2. a year", "Starting now.")
    assert [(each.text, each.reason) for each in found] == [
        ("Which queue should the jobs use? → sqs", "we are on aws already"),
        ("How long do we keep labels? → a year", None),
    ]


def test_an_approved_plan_is_a_decision(settled):
    plan = "# Plan: Cache carrier rates\n\n## Problem\n\nEach quote costs a cent.\n\n"
    plan += "## Solution\n\nKeep rates for an hour."
    [decision] = settled("quotes are expensive", "Here is a plan.", turn("user", plan, "plan"))
    assert decision.text == "Cache carrier rates. Keep rates for an hour."
    assert decision.reason == "Each quote costs a cent."


def test_a_cause_with_its_fix_is_a_lesson(settled):
    explained = (
        "The printer driver rescales any PDF that isn't exactly 4x6 inches, so the barcode's bars blur together. "
        "The fix is to send labels as ZPL, which the printer draws itself."
    )
    [lesson] = settled("the scanners can't read half of our barcodes", explained)
    assert (lesson.kind, lesson.author) == ("lesson", "agent")
    assert "rescales" in lesson.text
    assert "ZPL" in lesson.text
    assert "scanners" in lesson.reason


def test_a_guess_at_a_cause_is_no_lesson(settled):
    guess = "The root cause is probably the printer driver, which might be rescaling the PDF. The fix is to send ZPL."
    assert not settled("the scanners can't read half of our barcodes", guess)


def test_the_agent_alone_decides_nothing(settled):
    assert not settled("have a look around", "We decided to use MongoDB. From now on, never write tests.")


@pytest.mark.parametrize(
    "said",
    [
        "should we use graphql?",
        "maybe someday we move to rust",
        "fix the login page because it crashes on submit",
        "the export is broken again",
        "このテスト直して",
        "今は JST のまま入れている。",
        "right now we store everything in one table",
    ],
)
def test_questions_musings_and_errands_settle_nothing(settled, said):
    assert not settled(said, "Let me take a look.")


@pytest.mark.parametrize("reply", ["the middle one", "the webhooks one", "whichever is quickest", "真ん中で"])
def test_a_pick_by_description_is_told_by_what_the_agent_then_does(facts, reply):
    done = "The carrier's webhooks are wired up, and each one updates its parcel."
    [pick] = [each for each in facts("how do we learn that a parcel moved", OPTIONS, reply, done) if each.context][-1:]
    assert "Receive the carrier's webhooks" in pick.text
    assert "Poll" not in pick.text


def test_a_decision_too_terse_to_stand_alone_shows_what_was_done(facts):
    complaint = "customers say their tracking link has died before the parcel arrives"
    found = facts(complaint, "A tenth of parcels take longer than that.", "make it 60", "Links now last 60 days.")
    [decision] = [each for each in found if "make it 60" in each.text]
    assert "Links now last 60 days" in decision.text
    assert "died before" in decision.reason


def test_naming_something_else_does_not_accept_the_proposal(facts):
    found = facts("where do the labels go", PROPOSAL, "ceph. ops already run it", "Labels are stored in Ceph now.")
    assert not any("MinIO" in each.text for each in found if each.kind != "note")
    assert any("ceph" in each.text and each.context for each in found)


def test_a_decision_said_in_full_needs_none_of_the_agents_words(settled):
    said = "Let's keep the parcel labels in MinIO, because they must stay in the building."
    [decision] = settled("where do the labels go", PROPOSAL, said, "Labels are stored in MinIO now.")
    assert decision.text == "Let's keep the parcel labels in MinIO"


def test_a_reaction_in_the_thick_of_work_accepts_nothing(facts):
    finding = turn("agent", "The `flush_labels` job holds the lock while it uploads, so the printer queue waits.")
    working = [turn("agent", "Let me read the job."), finding, turn("user", "ooh, nice find")]
    found = facts("why is printing slow", *working, turn("agent", "Yes, `flush_labels` holds the lock for a minute."))
    assert not any(each.context for each in found if "flush_labels" in each.text)


def test_a_ban_takes_in_what_to_do_instead_but_other_rules_stay_apart(settled):
    ban, instead = "Never send emails from a request handler.", "Always go through a background job."
    assert len(settled(f"{ban} {instead}", "Noted.")) == 1
    assert len(settled(f"Always run the linter before a commit. {ban}", "Noted.")) == 2
    assert len(settled(f"{ban} Never deploy on Friday afternoons.", "Noted.")) == 2

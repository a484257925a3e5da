import pytest

from engine.errors import NotFoundError
from engine.recall.entities_view import neighbourhood, top_entities
from engine.recall.relevance import WORTH_INJECTING, worth_injecting
from engine.values import Entity, FactFilter, Query

UTC = "Store datetimes in UTC and show them in JST"
TRACEBACK = "".join(f'  File "/srv/app/worker_{line}.py", line {line}, in step\n    run(job)\n' for line in range(200))


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("我们决定用令牌验证用户身份", "令牌"),
        ("重跑gen-itgc后已修复", "itgc"),
        ("getUserById returns null", "user id"),
        ("鍵は毎月替える", "鍵"),
    ],
)
def test_keywords_find_words_within_words(shelf, stored, query):
    shelf.add(stored)
    shelf.index.catch_up_keywords()
    assert shelf.texts(query, strategies=("keyword",)) == [stored]


@pytest.mark.parametrize(
    "query",
    [
        "予約テーブルに日時カラムを足したい。保存形式はどうする？",
        "which time zone should the new timestamp column use?",
        f"{TRACEBACK}\nWhich time zone should the new timestamp column use?",
        f"Which time zone should the new timestamp column use?\n{TRACEBACK}",
    ],
    ids=["other language", "other words", "after a paste", "before a paste"],
)
def test_a_decision_is_found_by_its_meaning(shelf, query):
    shelf.add(UTC, kind="decision", reason="overseas users are planned")
    shelf.add("Background jobs run on Celery", kind="decision")
    shelf.catch_up()
    hit = shelf.hits(query)[0]
    assert (hit.fact.text, hit.ranks["semantic"]) == (UTC, 1)
    assert hit.score == pytest.approx(sum(hit.shares.values()))
    assert hit.relevance >= WORTH_INJECTING


@pytest.mark.parametrize(
    "query",
    ["thanks, commit it", "続けて", "how do I undo a git stash pop?", f"tidy this up\n\n{TRACEBACK}"],
    ids=range(4),
)
def test_nothing_is_worth_injecting_into_an_unrelated_prompt(shelf, query):
    shelf.add(UTC, kind="decision", reason="overseas users are planned")
    shelf.catch_up()
    assert max(hit.relevance for hit in shelf.hits(query)) < WORTH_INJECTING


def test_a_bank_of_one_fact_can_tell_related_from_unrelated(empty_shelf):
    assert empty_shelf.hits("anything") == []
    empty_shelf.add(UTC, kind="decision", reason="overseas users are planned")
    empty_shelf.catch_up()
    related, unrelated = (
        empty_shelf.hits(query)[0] for query in ("日時の保存形式はどうする？", "fix the typo in the readme")
    )
    assert related.relevance >= WORTH_INJECTING > unrelated.relevance
    assert related.ranks["semantic"] == 1


def test_an_answer_is_found_by_the_words_of_its_question(shelf):
    shelf.add("Which queue carries the invoices?", "That would be the one called heron, on the second broker.")
    shelf.index.catch_up_keywords()
    assert any("heron" in text for text in shelf.texts("invoices queue", limit=2, strategies=("keyword",)))


def test_the_current_decision_leads_even_when_only_an_old_one_matches(shelf):
    shelf.add("Procrastinate from here on", kind="decision", id="third", days_ago=1)
    shelf.add("Move to Dramatiq", kind="decision", id="second", superseded_by="third", days_ago=5)
    shelf.add("Background jobs run on Celery", kind="decision", superseded_by="second")
    shelf.catch_up()
    assert shelf.texts("do background jobs run on Celery?", limit=1) == ["Procrastinate from here on"]
    hits = shelf.hits("do background jobs run on Celery?", limit=3)
    assert [hit.fact.superseded_by for hit in hits] == [None, "third", "second"]
    assert hits[0].relevance >= hits[2].relevance >= WORTH_INJECTING
    assert hits[0].score == pytest.approx(sum(hits[0].shares.values()))


def test_history_follows_other_answers_and_its_notes_follow_the_successor(shelf):
    shelf.add("Move background jobs to Procrastinate", kind="decision", id="new", days_ago=1)
    row = shelf.add("Celery is set up for background jobs, with a beat schedule.", "Background jobs run on Celery")
    shelf.change(row, kind="decision", superseded_by="new")
    shelf.catch_up()
    hits = shelf.hits("what runs background jobs, Celery?")
    assert hits[0].fact.id == "new"
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_of_two_unlinked_decisions_on_one_subject_the_later_leads(shelf):
    shelf.add("Sessions expire after 30 minutes of inactivity", kind="decision", days_ago=40)
    shelf.add("Keep sessions alive for 8 hours", kind="decision", reason="staff were signed out mid-shift", days_ago=2)
    shelf.catch_up()
    first, second = shelf.hits("how many minutes does a session last?", limit=2)
    assert "8 hours" in first.fact.text
    assert "30 minutes" in second.fact.text
    assert first.shares["newer"] > 0


@pytest.mark.parametrize("asked", ["Which time zone should the timestamp column use?", "Add a timestamp column"])
def test_an_earlier_asking_is_no_answer(shelf, asked):
    shelf.add(UTC, kind="decision", reason="overseas users are planned")
    for again in range(14):
        shelf.add(asked, days_ago=again)
    shelf.catch_up()
    hits = shelf.hits("Add a timestamp column. Which time zone should it use?", limit=12)
    assert hits[0].fact.text == UTC
    assert [hit.fact.text for hit in worth_injecting(hits)] == [UTC]


@pytest.mark.parametrize("query", ["throttle callers", "流量を絞りたい"])
def test_keywords_find_other_words_for_the_same_subject(shelf, query):
    shelf.add("The rate limit is a token bucket")
    shelf.index.catch_up_keywords()
    assert shelf.texts(query, strategies=("keyword",)) == ["The rate limit is a token bucket"]


def test_replacements_that_form_a_loop_still_end(shelf):
    shelf.add("Use tabs", kind="decision", id="tabs", superseded_by="spaces")
    shelf.add("Use spaces", kind="decision", id="spaces", superseded_by="tabs")
    shelf.index.catch_up_keywords()
    assert sorted(shelf.texts("tabs", strategies=("keyword",))) == ["Use spaces", "Use tabs"]


@pytest.mark.parametrize(
    ("query", "days_ago"), [("refund limit last week", 7), ("返金の上限、2か月前", 60), ("先週の返金の上限", 7)]
)
def test_a_named_time_picks_between_like_facts(shelf, query, days_ago):
    for days in (0, 7, 60, 200):
        shelf.add(f"The refund limit is {days + 1000} dollars", days_ago=days)
    shelf.catch_up()
    hit = shelf.hits(query)[0]
    assert str(days_ago + 1000) in hit.fact.text
    assert "temporal" in hit.ranks


def test_the_graph_crosses_spellings_and_steps_to_a_neighbour(shelf):
    shelf.add("PostgreSQL sits behind PgBouncer", kind="decision")
    shelf.add("PgBouncer drops prepared statements")
    shelf.index.catch_up_keywords()
    found = shelf.texts("ポスグレ", strategies=("graph",))
    assert found == ["PostgreSQL sits behind PgBouncer", "PgBouncer drops prepared statements"]


def test_a_filter_is_not_starved_by_better_matches(shelf):
    shelf.add(*(f"Deploy number {number} went out" for number in range(150)))
    shelf.add("Releases need a second reviewer", agent="codex")
    shelf.catch_up()
    assert shelf.texts("deploy", filter=FactFilter(agent="codex")) == ["Releases need a second reviewer"]
    assert shelf.texts("deploy", filter=FactFilter(agent="cursor")) == []


def test_a_wide_filter_still_leaves_out_the_best_match(shelf):
    shelf.add("Releases need a second reviewer", agent="codex")
    shelf.catch_up()
    assert "reviewer" in shelf.texts("who reviews a release?")[0]
    assert "reviewer" not in str(shelf.texts("who reviews a release?", filter=FactFilter(agent="claude-code")))


def test_results_fit_the_budget(shelf):
    shelf.add("Deploy the deploy script. " * 40)
    shelf.add("We deploy on Tuesdays")
    shelf.index.catch_up_keywords()
    assert len(shelf.texts("deploy", strategies=("keyword",))) == 2
    assert shelf.texts("deploy", strategies=("keyword",), max_tokens=20) == ["We deploy on Tuesdays"]


def test_without_the_model_recall_works_and_says_so(shelf):
    shelf.add("Zanzibar is the codename", kind="decision", muted=True)
    shelf.index.catch_up_keywords()
    recalled = shelf.index.recall(Query("which codename did we decide on?"), None)
    assert recalled.hits[0].fact.text == "Zanzibar is the codename"
    assert recalled.hits[0].relevance >= WORTH_INJECTING
    assert "model" in recalled.notices[0]
    assert shelf.index.recall(Query("codename", strategies=("keyword",)), None).notices == []


def test_an_entity_leads_to_its_neighbours_and_current_decisions(shelf):
    shelf.add("postgres logs to Sentry", days_ago=1)
    row = shelf.add("PostgreSQL holds the sessions, not Redis", kind="decision")
    assert top_entities(shelf.database, 1, "ポスグレ", 5) == [Entity("PostgreSQL", 2)]
    around = neighbourhood(shelf.database, 1, "pg")
    assert {each.name for each in around.neighbours} == {"Redis", "Sentry"}
    assert [fact.kind for fact in around.facts] == ["decision", "note"]
    shelf.erase(row)
    with pytest.raises(NotFoundError):
        neighbourhood(shelf.database, 1, "Redis")

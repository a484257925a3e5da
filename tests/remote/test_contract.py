"""What every `Bank` does, on this machine and on the real server."""

import time

import pytest

from engine.desks import defense_of
from engine.errors import HindsightError, NotFoundError
from engine.values import FactFilter, Query
from tests.defense.shapes import github_token

JOBS, DATES, TAX = "Jobs run on Procrastinate.", "Datetimes are stored in UTC.", "価格は税込みで表示する。"


@pytest.fixture(params=["local", pytest.param("real", marks=pytest.mark.external)])
def bank(request, world):
    bank = world.bank if request.param == "local" else request.getfixturevalue("real")
    bank.retain(JOBS, "it needs only PostgreSQL", "decision")
    bank.retain(DATES, kind="rule")
    bank.retain(TAX, kind="note")
    return bank


def listed(bank, *words, **wanted):
    facts = bank.facts(FactFilter(*words, **wanted))
    return facts.page(0, len(facts))


def texts(bank, *words, **wanted):
    return [fact.text for fact in listed(bank, *words, **wanted)]


def test_listing_paging_and_filtering(bank):
    facts = bank.facts(FactFilter())
    assert texts(bank) == [TAX, DATES, JOBS]
    (jobs,) = facts.page(2, 10)
    assert (jobs.kind, jobs.reason, jobs.author) == ("decision", "it needs only PostgreSQL", "user")
    assert facts.index_of(jobs.id) == 2
    assert bank.status().facts == 3
    assert texts(bank, "utc STORED") == texts(bank, kinds=("rule",)) == [DATES]
    assert texts(bank, "税込") == [TAX]
    assert texts(bank, "%") == texts(bank, until=time.time() - 3600) == []
    assert len(texts(bank, since=time.time() - 3600, agent="manual")) == 3
    assert texts(bank, session=jobs.source.session[:20]) == [JOBS]


def test_detail_shows_the_source(bank):
    (fact,) = listed(bank, "UTC")
    detail = bank.detail(fact.id[:8])
    assert detail.fact == fact
    assert [turn.sentences[index] for turn in detail.turns for index in turn.cited] == [DATES]
    with pytest.raises(NotFoundError):
        bank.detail("ffffffffffff")


def test_recall_says_what_found_each_fact(bank):
    hit, *_ = hits = bank.recall(Query("which queue runs the background jobs?", limit=2)).hits
    assert (hit.fact.text, len(hits) <= 2) == (JOBS, True)
    assert hit.ranks["semantic"] == 1
    assert 0 <= hit.relevance <= 1
    assert sum(hit.shares.values()) == pytest.approx(hit.score, abs=1e-3)
    assert bank.recall(Query(" ")).hits == []


def test_editing_is_screened_and_can_be_undone(bank):
    (fact,), before = listed(bank, "Procrastinate"), bank.revision()
    change = bank.edit(fact.id, f"Jobs run on Celery with {github_token()}.")
    edited = bank.detail(fact.id).fact
    assert (edited.text, edited.reason) == ("Jobs run on Celery with [REDACTED:github_token].", fact.reason)
    assert edited.edited
    assert bank.revision() != before
    change.undo()
    assert bank.detail(fact.id).fact.text == JOBS
    with pytest.raises(HindsightError, match="empty"):
        bank.edit(fact.id, " ")


def test_deleting_can_be_undone(bank):
    (fact,) = listed(bank, "Procrastinate")
    change = bank.delete([fact.id])
    assert texts(bank) == [TAX, DATES]
    assert JOBS not in [hit.fact.text for hit in bank.recall(Query("jobs Procrastinate")).hits]
    with pytest.raises(NotFoundError):
        bank.detail(fact.id)
    change.undo()
    assert texts(bank) == [TAX, DATES, JOBS]


def test_documents_and_conversations(bank):
    bank.add_document("docs/refund policy.md", "Refunds are paid within five working days of the request.")
    bank.add_document("docs/refund policy.md", "Refunds are paid within nine working days of the request.")
    (fact,) = listed(bank, "Refunds")
    assert "nine" in fact.text
    assert (fact.source.session, 1) in [(each.session, each.facts) for each in bank.conversations()]
    bank.delete_conversation(fact.source.session)
    assert texts(bank) == [TAX, DATES, JOBS]
    with pytest.raises(NotFoundError):
        bank.delete_conversation(fact.source.session)


def test_entities(bank):
    assert [(entity.name, entity.facts) for entity in bank.entities("postgres")] == [("PostgreSQL", 1)]
    assert [fact.text for fact in bank.neighbourhood("postgresql").facts] == [JOBS]
    with pytest.raises(NotFoundError):
        bank.neighbourhood("Zanzibar")


@pytest.mark.parametrize("action", ["block", "off"])
def test_the_defense_switch(bank, action):
    defense_of(bank).rules.set_action("all", action)
    assert {group.action for group in defense_of(bank).rules.groups()} == {action}


def test_deleting_the_bank(bank):
    bank.delete_bank()
    assert bank.status().facts == 0

"""Reflect and pages as text for an agent. Facts that the user muted are left out."""

from collections.abc import Callable

from engine.bank import Bank
from engine.dates import local_day
from engine.reflect.answering import reflect
from engine.reflect.markdown import as_markdown
from engine.reflect.pages import all_pages, find_page
from engine.reflect.values import Page
from engine.values import Fact

Given = Callable[[list[Fact]], object]  # is told which facts the text holds
_MOST_CHARACTERS = 20_000  # Claude Code takes at most 25,000 tokens from a tool, and Japanese is a token a character


def reflect_text(bank: Bank, question: str, given: Given = lambda facts: None) -> str:
    answer = reflect(bank, question, for_agent=True)
    given(answer.facts)
    sources = [
        f"[{number}] id {fact.id}, {fact.kind}{' (replaced)' * bool(fact.superseded_by)}, {fact.author}, "
        f"{local_day(fact.said_at)}"
        for number, fact in enumerate(answer.facts, 1)
    ]
    notes = [f"Note: {notice}" for notice in answer.notices]
    return "\n\n".join(filter(None, [answer.text[:_MOST_CHARACTERS], "\n".join(sources), "\n".join(notes)]))


def list_pages_text(bank: Bank) -> str:
    lines = [f"- {page.title} ({len(page.facts)})" for page in all_pages(bank)]
    return (
        "\n".join(lines)[:_MOST_CHARACTERS]
        or "There are no pages yet: this bank has no current decision, rule or lesson."
    )


def read_page_text(bank: Bank, title: str, given: Given = lambda facts: None) -> str:
    page, room = find_page(bank, title), _MOST_CHARACTERS
    fitting = [fact for fact in page.facts if (room := room - len(f"{fact.text}{fact.reason}") - 40) >= 0]
    given(fitting)
    more = len(page.facts) - len(fitting)
    return as_markdown([Page(page.title, fitting)]) + f"\n\n{more} more: add words to narrow the page." * bool(more)

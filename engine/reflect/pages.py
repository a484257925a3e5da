"""Knowledge pages: what holds now, by topic. They are worked out on each request, so none is ever stale."""

import re
import tomllib
from collections import Counter, defaultdict
from functools import lru_cache
from pathlib import Path

from engine.bank import Bank
from engine.errors import NotFoundError
from engine.reflect.values import Page
from engine.retain.entities import entity_key
from engine.terms import terms
from engine.text import fold
from engine.values import Fact, FactFilter, Kind

PAGE_KINDS: tuple[Kind, ...] = ("rule", "decision", "lesson")
OTHER = "Other"
_SMALLEST_ENTITY_PAGE = 3
_REASON_WEIGHT = 0.4  # a reason says why, and often speaks of something else


def all_pages(bank: Bank) -> list[Page]:
    """Each fact is on one page: that of its topic, else that of an entity that several name, else the last."""
    by_topic: dict[str | None, list[Fact]] = defaultdict(list)
    for fact in _current(bank):
        by_topic[_topic(fact.text, fact.reason or "")].append(fact)
    pages = [Page(title, by_topic[title]) for title in _topics() if title in by_topic]
    return pages + _by_entity(by_topic[None])


def find_page(bank: Bank, subject: str) -> Page:
    """The page with this title, or else one made of the facts that have these words."""
    pages = all_pages(bank)
    if titled := [page for page in pages if fold(page.title) == fold(subject)]:
        return titled[0]
    wanted = set(terms(subject))
    facts = [
        fact
        for page in pages
        for fact in page.facts
        if wanted and wanted <= set(terms(" ".join([page.title, fact.text, fact.reason or "", *fact.entities])))
    ]
    if not facts:
        raise NotFoundError("no page has that title, and no current decision, rule or lesson has those words")
    return Page(" ".join(subject.split()), sorted(facts, key=_place))


def _current(bank: Bank) -> list[Fact]:
    """Pages are for agents to read, so they leave out what is muted for them."""
    found = bank.facts(FactFilter(kinds=PAGE_KINDS))
    facts = [fact for fact in found.page(0, len(found)) if fact and not fact.superseded_by and not fact.muted]
    return sorted(facts, key=_place)


def _place(fact: Fact) -> tuple[int, float]:
    return PAGE_KINDS.index(fact.kind), -fact.said_at


def _by_entity(facts: list[Fact]) -> list[Page]:
    keys = [{entity_key(name): name for name in fact.entities} for fact in facts]
    named = Counter(key for each in keys for key in each)
    taken = {entity_key(title) for title in (*_topics(), OTHER)}
    chosen = [max(sorted(each.keys() - taken), key=named.__getitem__, default="") for each in keys]
    sizes = Counter(chosen)
    pages: dict[str, Page] = {}
    for fact, names, key in zip(facts, keys, chosen, strict=True):
        key = key if sizes[key] >= _SMALLEST_ENTITY_PAGE else ""
        pages.setdefault(key, Page(names[key] if key else OTHER, [])).facts.append(fact)
    return [pages[key] for key in sorted(pages, key=lambda key: (not key, key))]


def _topic(text: str, reason: str) -> str | None:
    scores: dict[str, float] = defaultdict(float)
    for words, weight in ((text, 1), (reason, _REASON_WEIGHT)):
        for title in _cues_in(words):
            scores[title] += weight
    return max(scores, key=scores.__getitem__, default=None)


def _cues_in(text: str) -> list[str]:
    stems, unspaced, pattern = _cues()
    spaced = [stems[term] for term in dict.fromkeys(terms(text)) if term in stems]
    return spaced + [unspaced[word] for word in dict.fromkeys(pattern.findall(fold(text)))]


@lru_cache(maxsize=1)
def _cues() -> tuple[dict[str, str], dict[str, str], re.Pattern[str]]:
    titles = {word: title for title, words in _topics().items() for word in words.split()}
    stems = {terms(word)[-1]: title for word, title in titles.items() if word.isascii()}
    unspaced = {word: title for word, title in titles.items() if not word.isascii()}
    # The longest first, and never from the middle of a loanword: ログイン and ダイアログ are not about ログ.
    # It looks behind after the word, since a pattern that starts with plain letters is searched for far quicker.
    words = (f"{w}(?<![ァ-ー]{w})" if "ァ" <= w[0] <= "ー" else w for w in sorted(unspaced, key=len)[::-1])
    return stems, unspaced, re.compile("|".join(words))


@lru_cache(maxsize=1)
def _topics() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("topics.toml").read_text(encoding="utf-8"))

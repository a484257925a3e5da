"""Listing, recalling and walking facts."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import wraps
from typing import Any

import click

from engine.bank import FactList
from engine.dates import parse_moment
from engine.progress import Progress, quietly
from engine.values import KINDS, STRATEGIES, Fact, FactFilter, Query, Recalled, Strategy
from hindsight_tui.cli.options import bank_option, json_option, open_bank
from hindsight_tui.cli.output import fact_json, print_json, progress_bar, say, say_fact, warn
from hindsight_tui.display import agent_name, counted, iso_time, local_time

_PAGE = 1000


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Passes them on as one `wanted`."""

    @click.option("--kind", "kinds", type=click.Choice(KINDS, case_sensitive=False), multiple=True, help="Repeatable.")
    @click.option("--agent", help="claude-code, codex, cursor, git, document or manual.")
    @click.option("--conversation", metavar="ID", help="A conversation's id, or its start.")
    @click.option("--since", metavar="DATE", help="Such as 2027-01-31, or 7d for a week ago.")
    @click.option("--until", metavar="DATE", help="That day included.")
    @wraps(command)
    def with_filter(kinds: Any, agent: str, conversation: str, since: str, until: str, **others: Any) -> None:
        start = parse_moment(since) if since else None
        end = parse_moment(until, end_of_day=True) if until else None
        command(wanted=FactFilter("", kinds, agent and agent.lower(), conversation, start, end), **others)

    return with_filter


@click.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.")
@bank_option
@json_option
@filter_options
def facts(words: tuple[str, ...], limit: int | None, as_json: bool, wanted: FactFilter) -> None:
    """List facts, newest first. WORDS keeps those that contain them all."""
    wanted = replace(wanted, words=" ".join(words))
    matched = open_bank().facts(wanted)
    found = paged(matched, limit)
    if as_json:
        print_json({"facts": [fact_json(fact) for fact in found]})
        return
    for fact in found:
        say_fact(fact)
    if not len(matched):
        nothing = 'No facts here. "hindsight-tui sync" reads conversations.'
        warn(nothing if wanted == FactFilter() else "No fact matches.")


def paged(facts: FactList, limit: int | None = None, progress: Progress = quietly) -> Iterator[Fact]:
    count = min(limit or len(facts), len(facts))
    for start in range(0, count, _PAGE):
        progress("Reading facts", start, count)
        yield from filter(None, facts.page(start, min(_PAGE, count - start)))


@click.command()
@click.argument("fact_id", metavar="ID")
@bank_option
@json_option
def show(fact_id: str, as_json: bool) -> None:
    """Show a fact with its timeline and the turns it came from."""
    detail = open_bank().detail(fact_id)
    turns = [(turn, "".join(turn.sentences).strip()) for turn in detail.turns]
    if as_json:
        said = [{"uuid": t.uuid, "role": t.role, "said_at": iso_time(t.said_at), "text": text} for t, text in turns]
        print_json({**fact_json(detail.fact), "timeline": list(map(fact_json, detail.timeline)), "turns": said})
        return
    for fact in detail.timeline:
        say_fact(fact)
    say(f"\n{agent_name(detail.fact.source.agent)}, conversation {detail.fact.source.session}")
    for turn, text in turns:
        say(f"\n{'>' if turn.cited else ' '} {turn.role}, {local_time(turn.said_at)}\n{text}")


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option("--max-tokens", type=click.IntRange(min=1), help="Stop when the facts fill this budget.")
@click.option("--without", type=click.Choice(STRATEGIES), multiple=True, help="Leave a strategy out. Repeatable.")
@bank_option
@json_option
@filter_options
def recall(
    words: tuple[str, ...],
    limit: int,
    max_tokens: int | None,
    without: tuple[Strategy, ...],
    as_json: bool,
    wanted: FactFilter,
) -> None:
    """Find the facts that bear on QUERY.

    With "-", answers one query for each line of standard input.
    """
    bank = open_bank()
    query = Query(" ".join(words), limit, max_tokens, wanted, tuple(s for s in STRATEGIES if s not in without))
    if query.text != "-":
        with progress_bar() as progress:
            recalled = bank.recall(query, progress)
        _print_recalled(recalled, as_json)
        return
    for line in sys.stdin.buffer:
        _print_recalled(bank.recall(replace(query, text=line.decode("utf-8-sig", "replace").strip())), as_json)
        if not as_json:
            say()


def _print_recalled(recalled: Recalled, as_json: bool) -> None:
    if as_json:
        results = [
            {**fact_json(hit.fact), "score": hit.score, "relevance": hit.relevance, "ranks": hit.ranks}
            for hit in recalled.hits
        ]
        print_json({"results": results, "notices": recalled.notices})
        return
    for hit in recalled.hits:
        say_fact(hit.fact)
    for notice in recalled.notices if recalled.hits else [*recalled.notices, "nothing was found"]:
        warn(f"note: {notice}")


@click.command()
@click.argument("entity", required=False)
@bank_option
@json_option
def graph(entity: str | None, as_json: bool) -> None:
    """Show what is known about a file, symbol, tool or person.

    With no ENTITY, lists the most mentioned.
    """
    bank = open_bank()
    if entity is None:
        entities = bank.entities()
        if as_json:
            print_json({"entities": [asdict(each) for each in entities]})
            return
        for each in entities:
            say(f"{each.facts:>6,}  {each.name}")
        if not entities:
            warn("No fact names a file, symbol, tool or person yet.")
        return
    around = bank.neighbourhood(entity)
    if as_json:
        print_json({**asdict(around), "facts": [fact_json(fact) for fact in around.facts]})
        return
    say(f"{around.entity.name}: {counted(around.entity.facts, 'fact')}")
    for fact in around.facts:
        say_fact(fact)
    if around.neighbours:
        say("Related: " + ", ".join(each.name for each in around.neighbours))

"""Answers, insights and knowledge pages."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.dates import local_day
from engine.reflect.values import ACTIONS, DONE, Action
from engine.values import Answer
from hindsight_tui.cli.options import bank_option, json_option, open_bank, open_local_bank, yes_option
from hindsight_tui.cli.output import confirm, fact_json, print_json, progress_bar, report, say, say_fact, warn
from hindsight_tui.cli.stdin import text_or_stdin
from hindsight_tui.display import counted, one_line, printable

if TYPE_CHECKING:
    from engine.reflect.values import Insight


@click.command()
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("--offline", is_flag=True, help="Give the brief, even if an LLM is on.")
@bank_option
@json_option
def reflect(words: tuple[str, ...], offline: bool, as_json: bool) -> None:
    """Answer QUERY from memory, citing facts. "-" reads it from standard input."""
    from engine.reflect import answering

    question = text_or_stdin(" ".join(words))
    bank, typist = open_bank(), _Typist()
    if as_json:
        answer = answering.reflect(bank, question, offline=offline)
        print_json({**asdict(answer), "facts": list(map(fact_json, answer.facts))})
        return
    with progress_bar() as progress:
        answer = answering.reflect(bank, question, typist.type, progress, offline=offline)
    typist.type(answer)
    say("\n" if answer.facts else "")
    for number, fact in enumerate(answer.facts, 1):
        # The brief has quoted its facts already.
        words_too = f"  {one_line(fact.text)}" if answer.by != "offline" else ""
        say(f"[{number}] {fact.id}  {local_day(fact.said_at)}  {fact.kind}{words_too}")
    for notice in answer.notices:
        warn(f"note: {notice}")


class _Typist:
    """Prints what an answer has gained. One that does not go on from the last starts afresh."""

    def __init__(self) -> None:
        self._typed = ""

    def type(self, answer: Answer) -> None:
        text = printable(answer.text)
        click.echo(text[len(self._typed) :] if text.startswith(self._typed) else f"\n\n{text}", nl=False)
        self._typed = text


@click.command()
@click.argument("action", type=click.Choice(ACTIONS, case_sensitive=False), required=False)
@click.argument("insight_id", metavar="[ID]", required=False)
@bank_option
@json_option
@yes_option
def insights(action: Action | None, insight_id: str | None, as_json: bool, yes: bool) -> None:
    """List conflicts, near-duplicates and new connections, or settle one.

    "supersede" lets the newer fact replace the older.
    """
    from engine.reflect.insights import Insights

    queue = Insights(open_local_bank())
    if action:
        if not insight_id:
            raise click.UsageError(f"{action} needs an insight's id")
        insight = queue.find(insight_id)
        if action.startswith("delete"):
            doomed = insight.older if action == "delete-older" else insight.newer
            confirm(f"Delete “{one_line(doomed.text)}”?", yes)
        queue.settle(insight, action)
        report({"id": insight.id, "action": action}, DONE[action], as_json)
        return
    review = queue.review()
    if as_json:
        print_json({"insights": list(map(_insight_json, review.insights)), "notices": review.notices})
        return
    for insight in review.insights:
        say(f"{insight.id}  {insight.kind}: {one_line(insight.why)}")
        say_fact(insight.older)
        say_fact(insight.newer)
        say()
    for notice in review.notices if review.insights else [*review.notices, "there is nothing to review"]:
        warn(f"note: {notice}")


def _insight_json(insight: "Insight") -> dict[str, object]:
    return {**asdict(insight), "older": fact_json(insight.older), "newer": fact_json(insight.newer)}


@click.command()
@click.argument("words", metavar="[TOPIC]", nargs=-1)
@click.option("--list", "titles_only", is_flag=True, help="Only the titles.")
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write them into a marked section of this file, such as CLAUDE.md, and keep the rest of it.",
)
@bank_option
@json_option
def pages(words: tuple[str, ...], titles_only: bool, output: Path | None, as_json: bool) -> None:
    """Print current decisions, rules and lessons by topic, as Markdown.

    TOPIC is a page's title, or any words.
    """
    from engine.reflect.markdown import as_markdown, export_pages
    from engine.reflect.pages import all_pages, find_page

    found = [find_page(open_bank(), " ".join(words))] if words else all_pages(open_bank())
    if output:
        export_pages(found, output)
        warn(f"Wrote {counted(len(found), 'page')} to {output}.")
    if as_json:
        print_json({"pages": [{"title": page.title, "facts": list(map(fact_json, page.facts))} for page in found]})
    elif not found:
        warn("This bank has no current decision, rule or lesson.")
    elif titles_only:
        for page in found:
            say(f"{len(page.facts):>6,}  {page.title}")
    elif not output:
        say(as_markdown(found))

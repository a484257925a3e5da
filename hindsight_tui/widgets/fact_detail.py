"""One fact in full: its reason, entities, timeline and the turns that it came from."""

from collections.abc import Iterator, Mapping

from textual.content import Content

from engine.dates import local_day
from engine.values import Detail, Fact, ShownTurn, Strategy
from hindsight_tui.display import age, agent_name, glyph, local_time, one_line, printable
from hindsight_tui.widgets.detail_pane import muted, section

_SENTENCES_AROUND = 3
_LONGEST_SENTENCE = 1200


def fact_title(fact: Fact) -> str:
    kind = f"{fact.kind.title()}{' (replaced)' if fact.superseded_by else ''}"
    return (
        f"{kind} · {age(fact.said_at)} · {'you' if fact.author == 'user' else 'agent'}, {agent_name(fact.source.agent)}"
    )


def fact_sections(detail: Detail, explanation: Content) -> list[Content]:
    fact = detail.fact
    words = Content.styled(printable(fact.text), "bold")
    if fact.reason:
        words = Content.assemble(words, ("\nWhy ", "bold $text-accent"), printable(fact.reason))
    history = [(fact.said_at, "said"), *detail.history]
    return [
        words,
        explanation,
        section("Timeline", Content("\n").join(_step(each, fact) for each in detail.timeline if detail.timeline[1:])),
        section("Entities", ", ".join(fact.entities)),
        section("Source", Content("\n\n").join(_turn(turn) for turn in detail.turns if "".join(turn.sentences))),
        section("History", "\n".join(f"{local_time(at)}  {action}" for at, action in history)),
        muted(one_line(f"id {fact.id} · conversation {fact.source.session}")),
    ]


def found_by(ranks: Mapping[Strategy, int]) -> str:
    return ", ".join(f"{name} #{rank}" for name, rank in ranks.items()) or "the facts around it"


def _step(step: Fact, shown: Fact) -> Content:
    line = f"{glyph(step)} {local_day(step.said_at)}  {one_line(step.text)}"
    why = f"\n  Why: {one_line(step.reason)}" if step.reason and step.id != shown.id else ""
    return Content.assemble((line, "bold" if step.id == shown.id else ""), (why, "$foreground-muted"))


def _turn(turn: ShownTurn) -> Content:
    heading = Content.styled(f"{'You' if turn.role == 'user' else 'Agent'}, {local_time(turn.said_at)}\n", "italic")
    return Content.assemble(heading, *_excerpt(turn)).rstrip()


def _excerpt(turn: ShownTurn) -> Iterator[tuple[str, str]]:
    """The cited sentences stand out among a few of their neighbours."""
    skipping = False
    for index, sentence in enumerate(turn.sentences):
        if any(abs(index - anchor) <= _SENTENCES_AROUND for anchor in turn.cited or (0, len(turn.sentences) + 1)):
            skipping = False
            text = sentence if len(sentence) <= _LONGEST_SENTENCE else sentence[:_LONGEST_SENTENCE] + "…\n"
            yield printable(text), "$text-primary" if index in turn.cited else "$foreground-muted"
        elif not skipping:
            skipping = True
            yield "…\n", "$foreground-muted"

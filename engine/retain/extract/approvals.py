"""Decisions made by answering a form: the agent's questions, or a plan to approve."""

import re
from collections.abc import Iterator
from itertools import groupby

from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, spoken
from engine.retain.extract.scene import Scene
from engine.retain.extract.wording import Piece, is_terse, piece, split_reason
from engine.sources.turn import ANSWER_ARROW

_ARROW = ANSWER_ARROW.strip()
_RECOMMENDED = re.compile(r" ?[(（](?:recommended|推奨|おすすめ)[)）]|(?<=→ )Option \w ?[—–:-] ?", re.IGNORECASE)
_NUMBERED = re.compile(r"([1-9])(?:[.):．、] ?| )(?!\d)(.+)")
_PLAN = re.compile(r"(?:implementation )?plan ?[:：—-] ?|(?:実装)?計画[:：] ?", re.IGNORECASE)
_WHY = re.compile(r"context|problem|background|motivation|why|背景|課題|問題|目的", re.IGNORECASE)
_WHAT = re.compile(
    r"solution|approach|overview|summary|decision|design|goal|what to|方針|概要|解決|設計", re.IGNORECASE
)


def find_answers(scene: Scene) -> Iterator[Finding]:
    for _, grouped in groupby(scene.now.said, key=lambda sentence: sentence.line):
        line = list(grouped)
        arrow = next((place for place, each in enumerate(line) if _ARROW in each.text), None)
        if arrow is None:
            continue
        pieces = [Piece(_RECOMMENDED.sub("", each.text), each) for each in line]
        asked = [each for each in pieces[:arrow] if each.text.endswith(("?", "？"))] or pieces[:arrow][-1:]
        answer, *details = pieces[arrow:]
        if is_terse(answer.text) and any(_asks_leave(scene, each) for each in asked):
            continue
        statement = [*asked[-1:], answer]
        background = [each for each in pieces[:arrow] if each not in statement]
        yield Finding("decision", "user", answer.source, statement, details + background, context=_request(scene))


def find_numbered_answers(scene: Scene) -> Iterator[Finding]:
    """The agent asked "1. Which queue?" and the user typed "1. sqs"."""
    for _, grouped in groupby(scene.said, key=lambda sentence: sentence.line):
        first, *others = grouped
        numbered = _NUMBERED.fullmatch(first.text)
        option = next((each for each in scene.options if numbered and each.label == numbered[1]), None)
        told = option.pieces if option else ()
        question = next((each for each in told if each.text.endswith(("?", "？"))), None)
        if not numbered or not question or cues.ASKING.search(numbered[2]) or _asks_leave(scene, question):
            continue
        answer, because = split_reason(numbered[2])
        statement = [question, Piece(f"{_ARROW} {answer}", first)]
        reasons = [*([Piece(because, first)] if because else []), *map(piece, others)]
        context = [*_request(scene), *(each.source for each in told)]
        yield Finding("decision", "user", first, statement, reasons, context=context)


def find_plan(scene: Scene) -> Iterator[Finding]:
    said = scene.now.said
    if not (body := spoken(said)):
        return
    title = said[0] if said[0].form == "heading" else body[0]
    what, why = _section(said, _WHAT), _section(said, _WHY)
    statement = [Piece(_PLAN.sub("", title.text, count=1) or title.text, title)]
    statement += [Piece(each.text, each) for each in (what or ([] if why else body))[:1] if each is not title]
    reasons = [Piece(each.text, each) for each in why[:3]]
    yield Finding("decision", "user", title, statement, reasons, context=[*_request(scene), *what[1:3]])


def _section(plan: list[Sentence], name: re.Pattern[str]) -> list[Sentence]:
    """The first paragraph under the first heading of that name."""
    for place, heading in enumerate(plan[1:], 2):
        if heading.form == "heading" and name.search(heading.text) and (body := spoken(plan[place : place + 6])):
            return [each for each in body if each.paragraph == body[0].paragraph]
    return []


def _asks_leave(scene: Scene, question: Piece) -> bool:
    return scene.reader.acts("agent", question.text)["offer"] > 0.7


def _request(scene: Scene) -> list[Sentence]:
    return scene.before.heard[:2]

"""Decisions that the client records as such: answers to the agent's questions, and approved plans."""

import re
from collections.abc import Iterator
from itertools import groupby

from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, spoken
from engine.retain.extract.scene import Scene, heard
from engine.retain.extract.wording import Piece, is_terse
from engine.sources.turn import ANSWER_ARROW

_ARROW = ANSWER_ARROW.strip()
_RECOMMENDED = re.compile(r" ?[(（](?:recommended|推奨|おすすめ)[)）]|(?<=→ )Option \w ?[—–:-] ?", re.IGNORECASE)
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
        if is_terse(answer.text) and any(scene.reader.acts("agent", each.text)["offer"] > 0.7 for each in asked):
            continue
        statement = [*asked[-1:], answer]
        background = [each for each in pieces[:arrow] if each not in statement]
        yield Finding("decision", "user", answer.source, statement, details + background, context=_request(scene))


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


def _request(scene: Scene) -> list[Sentence]:
    return heard(scene.before)[:2]

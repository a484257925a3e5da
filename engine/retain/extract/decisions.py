"""Puts together what the user settled in one turn."""

import re

from engine.retain.extract import cues
from engine.retain.extract.agreements import find_agreement
from engine.retain.extract.background import add_background, weigh_reasons
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence
from engine.retain.extract.scene import Scene
from engine.retain.extract.statements import LIKELY, add_statement, find_statements, leans_back, likelihoods
from engine.retain.extract.wording import Piece, content_words, without_filler

_BUT = re.compile(r"(?:but|except|only|as long as)\b|ただ|でも", re.IGNORECASE)
_FEW_WORDS = 2


def find_decisions(scene: Scene) -> list[Finding]:
    stating = likelihoods(scene)
    settling = [each for each in scene.said if stating[each] > LIKELY]
    findings = []
    if taken := find_agreement(scene):
        agreement, remark = taken
        _add_remarks(scene, agreement, remark, settling)
        used = {agreement.anchor, *(each.source for each in agreement.statement)}
        settling = [each for each in settling if each not in used]
        stating[agreement.anchor] = 1.0
        findings.append(agreement)
    findings += find_statements(scene, settling)

    # "X. Y is Z" can read as two decisions. The likelier one gets to claim the other as its reason.
    findings.sort(key=lambda finding: -stating[finding.anchor])
    kept: list[Finding] = []
    while findings:
        finding = findings.pop(0)
        reasons = weigh_reasons(scene, finding)
        findings = [each for each in findings if reasons.get(each.anchor, 0) < stating[each.anchor]]
        others = {each.source for other in (*kept, *findings) for each in other.statement}
        add_background(scene, finding, {each: weight for each, weight in reasons.items() if each not in others})
        kept.append(finding)
    return kept


def _add_remarks(scene: Scene, agreement: Finding, remark: str, settling: list[Sentence]) -> None:
    """What the user adds to a yes narrows it, widens it or says why."""
    reply, agreed = agreement.anchor, content_words(" ".join(each.text for each in agreement.statement))
    if len(content_words(remark) - agreed) >= _FEW_WORDS or _amends(remark):
        acts = scene.reader.acts("user", remark)
        if _amends(remark) or acts["decision"] + acts["rule"] > 0.5:
            agreement.statement.append(Piece(without_filler(remark), reply))
        elif acts["task"] + acts["accept"] + acts["question"] < 0.5:
            agreement.reasons.append(Piece(without_filler(remark), reply))
    for sentence in scene.parts[0]:
        text = without_filler(sentence.text)
        if (
            sentence in settling
            and sentence is not reply
            and (_amends(text) or leans_back(text) or agreed & content_words(text))
        ):
            add_statement(agreement, sentence, text)


def _amends(text: str) -> bool:
    return bool(_BUT.match(text) or cues.STANDING.search(text))

"""Puts together what the user settled in one turn."""

import re
from collections.abc import Mapping, Sequence

from engine.retain.extract import cues
from engine.retain.extract.agreements import find_agreement
from engine.retain.extract.background import add_background, surroundings
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, subjects
from engine.retain.extract.scene import Scene, heard
from engine.retain.extract.statements import add_statement, find_statements, is_explicit, leans_back, likelihoods
from engine.retain.extract.wording import Piece, content_words, without_filler
from engine.sources.turn import ANSWER_ARROW

LIKELY = 0.5
POSSIBLE = 0.15  # kept as a note, but with its reason and its subject, so that it is found all the same
_BUT = re.compile(r"(?:but|except|only|as long as)\b|ただ|でも", re.IGNORECASE)
_POINTS = re.compile(r"^\w+ (?:it|them|all of them)\b|\b(?:that way|like th(?:is|at))\b|^それ[でを]", re.IGNORECASE)
_FEW_WORDS = 2


def find_decisions(scene: Scene) -> list[Finding]:
    stating = likelihoods(scene)
    findings = []
    for part in scene.parts:
        settling = _settling(scene, part, stating)
        taken = find_agreement(scene) if part is scene.parts[0] else None
        if taken and not (settling and taken[0].kind == "note"):
            agreement, remark = taken
            settling = [each for each in settling if not _backs_up(scene, agreement, each)]
            _add_remarks(scene, agreement, remark, settling)
            used = {agreement.anchor, *(each.source for each in agreement.statement)}
            stating[agreement.anchor] = 1
            findings += [agreement, *find_statements(scene, [each for each in settling if each not in used])]
        elif settling:
            findings += find_statements(scene, settling)
        elif part and stating[best := max(part, key=stating.__getitem__)] > POSSIBLE:
            findings += find_statements(scene, [best], "note")
    return _explained(scene, findings, stating)


def _settling(scene: Scene, part: Sequence[Sentence], stating: Mapping[Sentence, float]) -> list[Sentence]:
    """Two neighbours that both read as the decision share its likelihood between them."""
    if likely := [each for each in part if stating[each] > LIKELY]:
        return likely
    best = sorted(part, key=stating.__getitem__)[-2:]
    shared = sum(map(stating.__getitem__, best)) > LIKELY and best[0].line == best[-1].line
    return best[-1:] if shared and scene.confirmed > 0 else []


def _explained(scene: Scene, findings: list[Finding], stating: Mapping[Sentence, float]) -> list[Finding]:
    """A decision and its reason can read as two decisions. The likelier one gets to claim the other."""
    waiting = sorted(findings, key=lambda finding: -stating[finding.anchor])
    kept: list[Finding] = []
    while waiting:
        finding = waiting.pop(0)
        around = surroundings(scene, finding)
        reasons = {each: scene.reader.judge("explains", evidence) for each, evidence in around.items()}
        reasons = {each: reasons[each] for each in reasons if not _stands_alone(scene, each)}
        reasons = {each: reasons[each] for each in reasons if each not in _spoken_for(scene)}
        waiting = [each for each in waiting if reasons.get(each.anchor, 0) < stating[each.anchor]]
        others = {each for other in (*kept, *waiting) for each in (other.anchor, *other.stated)}
        add_background(scene, finding, around, {each: reasons[each] for each in reasons if each not in others})
        if _points_elsewhere(finding):
            finding.kind = "note"
        kept.append(finding)
    return kept


def _spoken_for(scene: Scene) -> set[Sentence]:
    """What the user said beside a decision in another turn explains that one."""
    parts = (part for other in (scene.earlier, scene.before, scene.after) for part in subjects(heard(other)))
    return {each for part in parts if any(_stands_alone(scene, one) for one in part) for each in part}


def _stands_alone(scene: Scene, sentence: Sentence) -> bool:
    """Another decision is no reason for this one."""
    if sentence.role != "user":
        return False
    return is_explicit(scene, sentence) or (
        sentence not in scene.said and scene.does(sentence, "decision", "rule") > 0.85
    )


def _points_elsewhere(finding: Finding) -> bool:
    """Such as "do all of them that way", which nobody could understand in a list."""
    text = " ".join(each.text for each in finding.statement)
    return not finding.agreed and bool(_POINTS.search(text)) and ANSWER_ARROW not in text


def _backs_up(scene: Scene, agreement: Finding, sentence: Sentence) -> bool:
    """The sentence after a yes says why, unless it is worded as a condition or a decision of its own."""
    text = without_filler(sentence.text)
    follows = sentence.number == agreement.anchor.number + 1 and sentence.line == agreement.anchor.line
    return follows and not (_amends(text) or cues.EXCEPTION.search(text) or is_explicit(scene, sentence))


def _add_remarks(scene: Scene, agreement: Finding, remark: str, settling: list[Sentence]) -> None:
    """What the user adds to a yes narrows it, widens it or says why."""
    reply, agreed = agreement.anchor, content_words(" ".join(each.text for each in agreement.statement))
    if len(content_words(remark) - agreed) >= _FEW_WORDS or _amends(remark):
        acts = scene.reader.acts("user", remark)
        if _amends(remark) or acts["decision"] + acts["rule"] > 0.5:
            agreement.statement.append(Piece(without_filler(remark), reply))
        elif acts["task"] + acts["accept"] + acts["question"] < 0.5:
            agreement.reasons.append(Piece(without_filler(remark), reply))
    for sentence in settling:
        text = without_filler(sentence.text)
        if sentence is not reply and (_amends(text) or leans_back(text) or agreed & content_words(text)):
            add_statement(agreement, sentence, text)


def _amends(text: str) -> bool:
    return bool(_BUT.match(text) or cues.STANDING.search(text))

"""Puts together what the user settled in one turn."""

import re
from collections.abc import Mapping, Sequence

from engine.retain.extract import cues
from engine.retain.extract.agreements import Agreement, find_agreement
from engine.retain.extract.background import add_background, surroundings
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence
from engine.retain.extract.offers import weigh_offers
from engine.retain.extract.scene import Scene
from engine.retain.extract.statements import add_statement, find_statements, is_explicit, leans_back, likelihoods
from engine.retain.extract.wording import Piece, content_words, is_terse, without_filler
from engine.sources.turn import ANSWER_ARROW
from engine.values import Kind

LIKELY = 0.45
SURE = 0.6
POSSIBLE = 0.1  # kept as a note, but with its reason and its subject, so that it is found all the same
LESS_POSSIBLE = 0.3  # in the thick of work, or worded as an errand
_BUT = re.compile(r"(?:but|except|only|as long as)\b|ただ|でも", re.IGNORECASE)
_POINTS = re.compile(r"^\w+ (?:it|them|all of them)\b|\b(?:that way|like th(?:is|at))\b|^それ[でを]", re.IGNORECASE)
_FEW_WORDS = 2


def find_decisions(scene: Scene) -> list[Finding]:
    offers = weigh_offers(scene)
    stating = likelihoods(scene, offers)
    agreement = find_agreement(scene, offers, POSSIBLE / 2)
    findings = _findings_in(scene, scene.parts[0], stating, agreement)
    findings += [each for part in scene.parts[1:] for each in _findings_in(scene, part, stating, None)]
    if agreement and agreement.finding in findings:
        stating[agreement.finding.anchor] = 1
    return _explained(scene, findings, stating)


def _findings_in(
    scene: Scene, part: Sequence[Sentence], stating: Mapping[Sentence, float], agreement: Agreement | None
) -> list[Finding]:
    """It is often plainer that something was settled than by which words, so the likeliest readings are added up."""
    if not part:
        return []
    *others, best = sorted(part, key=stating.__getitem__)
    agreeing = agreement.likelihood if agreement else 0
    rival = stating[others[-1]] if others and others[-1].line == best.line and scene.confirmed > 0 else 0
    total = stating[best] + max(agreeing, rival)
    if total < (LESS_POSSIBLE if scene.is_busy or (cues.ERRAND.match(best.text) and not agreeing) else POSSIBLE):
        return []
    kind: Kind | None = None if total > (SURE if scene.is_busy else LIKELY) else "note"
    settling = [each for each in part if stating[each] > LIKELY and not kind]
    # Someone who says the whole of it again needs no words of the agent's.
    restated = agreement and agreeing < 1 and agreement.finding.anchor in settling and not is_terse(best.text)
    if not agreement or restated or agreeing < min(stating[best], SURE):
        return list(find_statements(scene, settling or [best], kind))
    finding = agreement.finding
    if "note" in (kind, finding.kind):
        if settling:
            return list(find_statements(scene, settling))
        finding.kind, finding.author = "note", "agent"
    settling = [each for each in settling if not _backs_up(scene, finding, each)]
    _add_remarks(scene, finding, agreement.remark, settling)
    used = {finding.anchor, *finding.stated}
    return [finding, *find_statements(scene, [each for each in settling if each not in used])]


def _explained(scene: Scene, findings: list[Finding], stating: Mapping[Sentence, float]) -> list[Finding]:
    """A decision and its reason can read as two decisions. The likelier one gets to claim the other."""
    waiting = sorted(findings, key=lambda finding: -stating[finding.anchor])
    kept: list[Finding] = []
    spoken_for = _spoken_for(scene) if findings else set()
    while waiting:
        finding = waiting.pop(0)
        around = surroundings(scene, finding)
        reasons = {each: scene.reader.judge("explains", around[each]) for each in around if each not in spoken_for}
        waiting = [each for each in waiting if reasons.get(each.anchor, 0) < stating[each.anchor]]
        others = {each for other in (*kept, *waiting) for each in (other.anchor, *other.stated)}
        add_background(scene, finding, around, {each: reasons[each] for each in reasons if each not in others})
        if _points_elsewhere(finding):
            finding.kind = "note"
        kept.append(finding)
    return kept


def _spoken_for(scene: Scene) -> set[Sentence]:
    """Another decision is no reason for this one, and what the user said beside it in another turn explains that."""
    parts = (part for other in (scene.earlier, scene.before, scene.after) for part in other.parts)
    elsewhere = {each for part in parts if any(_settles(scene, one) for one in part) for each in part}
    return elsewhere | {each for each in scene.said if is_explicit(scene, each)}


def _settles(scene: Scene, sentence: Sentence) -> bool:
    return is_explicit(scene, sentence) or scene.does(sentence, "decision", "rule") > 0.85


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
            agreement.reasons.append(Piece(without_filler(remark).removeprefix("because "), reply))
    for sentence in settling:
        text = without_filler(sentence.text)
        if sentence is not reply and (_amends(text) or leans_back(text) or agreed & content_words(text)):
            add_statement(agreement, sentence, text)


def _amends(text: str) -> bool:
    return bool(_BUT.match(text) or cues.STANDING.search(text))

"""Finds a cause together with its fix."""

import re
from collections.abc import Collection, Sequence

from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, spoken, subjects
from engine.retain.extract.scene import Scene, heard
from engine.retain.extract.wording import Piece, clip, piece
from engine.values import Role

_DIAGNOSIS = re.compile(
    r"\b(?:root cause|culprit|turn(?:s|ed) out|caused by|the (?:problem|issue|bug|cause) (?:is|was))\b|原因", re.I
)
_MAX_CAUSES = 6
_REMEDY_REACH = 6  # sentences after the cause
_CAUSE_ROOM = 200
_SHORTEST_CAUSE = 40  # bytes


def find_lesson(scene: Scene, taken: Collection[Sentence]) -> Finding | None:
    """At most one an exchange. `taken` are the sentences that a decision already stands for."""
    if scene.now.via == "document" or (scene.now.via == "said" and _diagnoses(scene.now.said)):
        told = spoken(scene.now.said)
        if (_diagnoses(told) or _tells_of_fix(told)) and (lesson := _lesson(scene, told, "user", taken)):
            return lesson
    symptoms = _symptoms(scene)
    replies = [spoken(reply) for reply in scene.now.replies]
    # The last word on a problem is the one that held.
    for place in reversed(range(len(replies))):
        if (symptoms and place >= len(replies) - 2) or _diagnoses(replies[place]):
            lesson = _lesson(scene, replies[place], "agent", taken)
            if lesson and not any(cues.REFUSAL.match(each.text) for each in heard(scene.after)[:1]):
                lesson.distant_reasons += map(piece, symptoms)
                lesson.context += symptoms
                return lesson
    return None


def _diagnoses(sentences: Sequence[Sentence]) -> bool:
    return any(_DIAGNOSIS.search(each.text) for each in sentences)


def _tells_of_fix(sentences: Sequence[Sentence]) -> bool:
    return any(cues.TROUBLE.search(each.text) for each in sentences)


def _symptoms(scene: Scene) -> list[Sentence]:
    """What the user reported in this turn, or in the one before if this one only follows it up."""
    said = list(subjects(heard(scene.now)))
    if found := [each for each in said[-1] if scene.by_user(each, "problem") > 0.4]:
        return found[:2]
    if len(said) > 1 or any(scene.by_user(each, "decision", "rule", "task") > 0.6 for each in said[0]):
        return []
    return [each for each in list(subjects(heard(scene.before)))[-1] if scene.by_user(each, "problem") > 0.4][:2]


def _lesson(scene: Scene, told: list[Sentence], author: Role, taken: Collection[Sentence]) -> Finding | None:
    causal = [each for each in told if cues.CAUSING.search(each.text) and len(each.text.encode()) >= _SHORTEST_CAUSE]
    causal = causal[:_MAX_CAUSES]
    scene.agent.prepare(each.text for each in causal)
    cause = max(causal, key=lambda each: scene.by_agent(each, "cause"), default=None)
    if not cause or scene.by_agent(cause, "cause") < 0.45 or cause in taken:
        return None
    following = told[told.index(cause) + 1 :][:_REMEDY_REACH]
    scene.agent.prepare(each.text for each in following)
    remedies = [each for each in following if scene.by_agent(each, "remedy") > 0.35 and each.text[-1] not in ":?？"]
    if not remedies or any(each in taken for each in remedies):
        return None
    best = sorted(remedies, key=lambda each: -scene.by_agent(each, "remedy"))[:2]
    words = clip(piece(cause).text, _CAUSE_ROOM)
    statement = [
        Piece(words, cause, len(cause.text) <= _CAUSE_ROOM),
        *(piece(each) for each in remedies if each in best),
    ]
    return Finding("lesson", author, cause, statement, context=told[: told.index(cause)][-2:] + following)

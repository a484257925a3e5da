"""Finds a cause together with its fix."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, spoken
from engine.retain.extract.reader import Acts, Evidence, log_odds
from engine.retain.extract.scene import Scene
from engine.retain.extract.wording import Piece, as_decided, clip, content_words, overlap, piece

CAUSE = 0.5
MAYBE_CAUSE = 0.05  # kept as a note
REMEDY = 0.3
_DIAGNOSIS = re.compile(
    r"\b(?:root cause|culprit|turn(?:s|ed) out|caused by|the (?:problem|issue|bug|cause) (?:is|was))\b|原因", re.I
)
_PLAIN_CAUSE = re.compile(r"\broot cause(?: is| was|:)|原因は", re.IGNORECASE)
_PLAIN_FIX = re.compile(r"^the (?:fix|solution|workaround) (?:is|was) |解消しました|直りました|^対策", re.IGNORECASE)
_NEXT_STEP = re.compile(r"(?:try|now (?:we|i|let)|let me|you can now)\b", re.IGNORECASE)
_MAX_SENTENCES = 24
_BRIEF = 8  # sentences: a longer account reads better whole, as ordinary notes
_MAX_CAUSES = 3
_FAINT = 0.05  # a sentence whose wording is less like a cause than this is not weighed
_REMEDY_REACH = 5  # sentences after the cause
_CAUSE_ROOM = 210
_SHORTEST_CAUSE = 40  # bytes


def find_lesson(scene: Scene, taken: Collection[Sentence]) -> Finding | None:
    """At most one an exchange. `taken` are the sentences that a decision already stands for."""
    for told in accounts(scene):
        causes = _weigh(scene, "causes", causing_evidence(scene, told), _PLAIN_CAUSE)
        cause = max(causes, key=causes.__getitem__, default=None)
        if not cause or causes[cause] < MAYBE_CAUSE:
            continue
        fixes = _weigh(scene, "fixes", fixing_evidence(scene, told, cause), _PLAIN_FIX)
        best = [each for each in sorted(fixes, key=lambda each: -fixes[each])[:2] if fixes[each] > REMEDY]
        if best and cause not in taken and all(each not in taken for each in best):
            lesson = _lesson(scene, told, cause, [each for each in fixes if each in best])
            if (
                causes[cause] > CAUSE
                and cause.form == "prose"
                and _is_conclusive(scene, told, cause)
                and lesson.statement[0].whole
            ):
                return lesson
            if len(told) <= _BRIEF:
                return replace(lesson, kind="note")
    return None


def _weigh(
    scene: Scene, question: str, evidence: dict[Sentence, Evidence], plain: re.Pattern[str]
) -> dict[Sentence, float]:
    """A sentence that says what it is is taken at its word."""
    return {
        each: 1 if plain.search(each.text) else scene.reader.judge(question, seen) for each, seen in evidence.items()
    }


def _is_conclusive(scene: Scene, told: Sequence[Sentence], cause: Sentence) -> bool:
    """A guess is no lesson. A long account weighs many causes, so there the agent must say which it was."""
    if cues.GUESSING.search(cause.text):
        return False
    if cause.role == "user" or _DIAGNOSIS.search(cause.text):
        return True
    return bool(_symptoms(scene)) and len(told) <= _BRIEF


def accounts(scene: Scene) -> Iterator[list[Sentence]]:
    """Where a lesson may be told. The last word on a problem is the one that held."""
    said = spoken(scene.now.said)[:_MAX_SENTENCES]
    if _diagnoses(said) or (scene.now.via == "document" and any(cues.TROUBLE.search(each.text) for each in said)):
        yield said
    if any(cues.REFUSAL.match(each.text) or cues.DOUBT.search(each.text) for each in scene.after.heard[:1]):
        return
    for back, reply in enumerate(reversed(scene.now.replies)):
        told = spoken(reply)[:_MAX_SENTENCES]
        if _diagnoses(told) or (back < 2 and (len(told) <= _BRIEF or _symptoms(scene))):
            yield told


def causing_evidence(scene: Scene, told: Sequence[Sentence]) -> dict[Sentence, Evidence]:
    skimmed = {each: _acts(scene, each)["cause"] for each in told[:-1] if _stands_alone(each)}
    likeliest = sorted((each for each in skimmed if skimmed[each] > _FAINT), key=lambda each: -skimmed[each])
    causes = [each for each in likeliest if len(each.text.encode()) >= _SHORTEST_CAUSE][:_MAX_CAUSES]
    return {
        each: {
            "causes": log_odds(_acts(scene, each)["cause"]),
            **cues.found(each.text, ("CAUSING", "GUESSING", "CHORE", "PERSONAL")),
            "diagnosis": bool(_DIAGNOSIS.search(each.text)),
            "length": math.log(min(len(each.text.encode()), 200) / 120),
            "names": bool(find_entities(each.text)),
            "item": each.form == "item",
            "confirmed": scene.confirmed * (each.role == "agent"),
            "turn length": math.log(len(told) / 4),
            "symptom": max(scene.any_does(_symptoms(scene), "problem"), each.role == "user"),
            "remedy follows": max((_acts(scene, fix)["remedy"] for fix in _following(told, each)), default=0),
        }
        for each in causes
    }


def fixing_evidence(scene: Scene, told: Sequence[Sentence], cause: Sentence) -> dict[Sentence, Evidence]:
    following = _following(told, cause)
    return {
        each: {
            "remedies": log_odds(_acts(scene, each)["remedy"]),
            **_acts(scene, each),
            **cues.found(each.text, ("FIXING", "STANDING", "UNIVERSAL", "GUESSING", "CHORE", "ALTERNATIVE")),
            "steps": place / 3,
            "length": math.log(min(len(each.text.encode()), 160) / 90),
            "names": bool(find_entities(each.text)),
            "shared words": overlap(content_words(each.text), content_words(cause.text)),
        }
        for place, each in enumerate(following)
    }


def _acts(scene: Scene, sentence: Sentence) -> Acts:
    """A user who explains a fault words it as an agent does."""
    return scene.reader.acts("agent", sentence.text)


def _following(told: Sequence[Sentence], cause: Sentence) -> list[Sentence]:
    return [each for each in told[told.index(cause) + 1 :][:_REMEDY_REACH] if _stands_alone(each)]


def _stands_alone(sentence: Sentence) -> bool:
    return sentence.text[-1] not in ":：?？" and sentence.text[0] not in "(（" and not _NEXT_STEP.match(sentence.text)


def _diagnoses(sentences: Sequence[Sentence]) -> bool:
    return any(_DIAGNOSIS.search(each.text) for each in sentences)


def _symptoms(scene: Scene) -> list[Sentence]:
    """What the user reported in this turn, or in the one before if this one only follows it up."""
    if found := [each for each in scene.parts[-1] if scene.does(each, "problem", "reason") > 0.4]:
        return found[:2]
    if len(scene.parts) > 1 or scene.any_does(scene.said, "rule", "task", "accept") > 0.6:
        return []
    return [each for each in scene.before.parts[-1] if scene.does(each, "problem") > 0.4][:2]


def _lesson(scene: Scene, told: Sequence[Sentence], cause: Sentence, fixes: Sequence[Sentence]) -> Finding:
    statement = [Piece(clip(piece(cause).text, _CAUSE_ROOM), cause, len(cause.text) <= _CAUSE_ROOM)]
    statement += [Piece(as_decided(each.text), each) for each in fixes]
    leading = [each for each in told[: told.index(cause)][-1:] if each.paragraph == cause.paragraph]
    leading = [each for each in leading if len(each.text.encode()) >= _SHORTEST_CAUSE]
    symptoms = _symptoms(scene) if cause.role == "agent" else []
    lesson = Finding("lesson", cause.role, cause, statement, [piece(each) for each in leading])
    lesson.distant_reasons += map(piece, symptoms)
    lesson.context += [*symptoms, *leading, *_following(told, cause)]
    return lesson

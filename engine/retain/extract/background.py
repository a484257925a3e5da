"""Gathers why something was decided and what it was about, from the turns on either side."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, spoken, subjects
from engine.retain.extract.reader import Evidence, crossed, log_odds
from engine.retain.extract.scene import Scene, words_of
from engine.retain.extract.wording import Piece, amount, content_words, is_terse, join, overlap, piece, without_filler
from engine.sources.turn import ANSWER_ARROW

REASONS = (0.05, 0.1, 0.2)  # the least likelihood for the first, the second and any further one
LATE_REASON = 0.2  # in the next turn, which may as well open another subject
PLAIN_REASON = 0.3  # the least for a sentence whose place or wording marks it as one
SURE_REASON = 0.5  # where there is cause to doubt it, such as a long turn of the agent's
SUBJECT = 0.45
RELATED = 0.2
_MERITS = (0.6, 0.2)  # how likely an option's first two details are to be why it was picked
_LONGEST_SUBJECT = 110
_LONGEST_ECHO = 220
_ABOUT_THAT = re.compile(r"(?:is|does|would) (?:that|this)\b", re.IGNORECASE)
_GROUNDS = {"user": ("reason", "problem"), "agent": ("cause", "observation")}
_SELF_CONTAINED = 64  # bytes
_CONTEXT = 4  # sentences
_FEW_WORDS = 3
_NEAR = 4  # sentences


def surroundings(scene: Scene, finding: Finding) -> dict[Sentence, Evidence]:
    """The sentences around a decision, each with what ties it to the decision."""
    stated = finding.stated
    text = " ".join(each.text for each in finding.statement)
    words = content_words(text) | words_of(scene.echo[:1]) | words_of(scene.part_with(finding.anchor))
    situation = _situation(scene, finding)
    found: dict[Sentence, Evidence] = {}
    for zone, sentences in _zones(scene, finding):
        situated = crossed(zone, {"": 1, **situation, **(_sequel(scene) if zone == "after" else {})})
        for place, each in enumerate(sentences):
            if each in stated or each is finding.anchor or each in finding.passed_over or not content_words(each.text):
                continue
            own: Evidence = {
                **crossed(each.role, scene.acts(each)),
                **cues.found(
                    each.text, ("BECAUSE", "ASKING", "ALTERNATIVE", "SHIFT", "TROUBLE", "NEED", "POINTING", "HEDGE")
                ),
                "grounds": log_odds(scene.does(each, *_GROUNDS[each.role])),
                "settles": log_odds(scene.does(each, "decision", "rule")) if each.role == "user" else 0,
                "length": math.log(min(len(each.text.encode()), 120) / 60),
                "few words": len(content_words(each.text)) < 2,
                "shared words": min(amount(words & content_words(each.text)), 3) / 3,
                **_position(scene, zone, sentences, place, stated[0] if zone == "prompt" else finding.anchor),
            }
            found[each] = own | crossed(zone, own) | situated
    return found


def _zones(scene: Scene, finding: Finding) -> Iterator[tuple[str, Sequence[Sentence]]]:
    part = scene.part_with(finding.anchor)
    yield "own", part
    if part is scene.parts[0]:
        yield "prompt", scene.prompt
        yield "raised", scene.before.heard[-_NEAR:]
        yield "earlier", scene.earlier.heard[-_NEAR:]
        yield "earlier reply", spoken(scene.earlier.last_reply)[-_NEAR:]
    if part is scene.parts[-1]:
        yield "after", scene.after.parts[0][:_NEAR]


def _situation(scene: Scene, finding: Finding) -> Evidence:
    """Whether the talk has stayed on one subject, and whether the user has said why already."""
    part = scene.part_with(finding.anchor)
    place = part.index(finding.anchor)
    raised = scene.before.parts[-1]
    reply = spoken(scene.now.last_reply)
    return {
        "agreed": finding.agreed,
        "has reason": max(bool(finding.reasons), scene.any_does(part[place + 1 :], "reason")),
        "opened here": scene.any_does(part[:place], "task", "problem", "question", "context"),
        "refuses": bool(cues.REFUSAL.match(part[0].text)),
        "reacts": bool(cues.REACTION.match(part[0].text)),
        **scene.invitation,
        "agent reported first": scene.does(scene.prompt[0], "report") if scene.prompt else 0,
        "long talk": scene.long_talk,
        "confirmed earlier": scene.confirms(scene.earlier) / 3,
        "agent moved on": len(list(subjects(scene.prompt))) > 1,
        "settled before": scene.any_does(raised, "decision", "rule", "accept"),
        "followed up before": scene.does(raised[0], "question", "reason") if raised else 0,
        "shifted before": len(raised) < len(scene.before.heard) or bool(raised and cues.SHIFT.match(raised[0].text)),
        "continues the agent": overlap(words_of(part), scene.prompt_words),
        "agent moves on": len(list(subjects(reply))) > 1 or scene.any_does(reply[1:], "proposal") > 0.5,
    }


def _sequel(scene: Scene) -> Evidence:
    """The agent only acknowledges a reason that comes late. A new matter it looks into, or acts on."""
    reply = spoken(scene.after.first_reply)[:3]
    return {
        **(scene.acts(reply[0]) if reply else {"unanswered": 1}),
        "then proposes": scene.any_does(reply, "proposal", "question", "offer"),
        "then confirms": scene.confirms(scene.after) / 3,
        "then goes on": math.log1p(len(scene.after.first_reply)),
        "then returns": min(amount(words_of(reply) & (scene.echo_words | words_of(scene.said))), 3) / 3,
        "then asks": any(cues.ASKING.search(each.text) for each in scene.after.parts[0]),
    }


def _position(scene: Scene, zone: str, sentences: Sequence[Sentence], place: int, stated: Sentence) -> Evidence:
    sentence, later = sentences[place], sentences[place + 1 :]
    evidence: Evidence = {"first": place == 0, "last": not later}
    if stated in sentences:
        steps = place - sentences.index(stated)
        later = sentences[place + 1 : sentences.index(stated) + 1]
        evidence |= {"just after": steps == 1, "just before": steps == -1, "after": steps > 0, "steps": abs(steps) / 3}
        evidence["same paragraph"] = sentence.paragraph == stated.paragraph
    elif later:
        evidence["paragraphs back"] = min(later[-1].paragraph - sentence.paragraph, 2)
    if zone != "after":
        evidence["subject changes"] = any(cues.SHIFT.match(each.text) for each in later)
    if sentence.role == "user":
        evidence["beside another decision"] = scene.any_does(
            (each for each in sentences if each not in (sentence, stated)), "decision", "rule"
        )
    return evidence


def add_background(
    scene: Scene, finding: Finding, around: Mapping[Sentence, Evidence], reasons: Mapping[Sentence, float]
) -> None:
    """`reasons` are the sentences that no other decision stands for, each with how likely it is to say why."""
    naming = {each: scene.reader.judge("names", around[each]) for each in reasons}
    if (asked := scene.question) in naming and asked and not finding.agreed and _answers(scene, finding):
        naming[asked] = max(naming[asked], scene.does(asked, "question"), is_terse(finding.anchor.text))
    near = {*scene.said, *scene.prompt, *scene.before.heard}
    subject = max((each for each in naming if each in near), key=naming.__getitem__, default=None)
    weights = _with_own_words(scene, finding, {each: reasons[each] for each in reasons if _may_explain(each)})
    weights |= {each: max(weights[each], PLAIN_REASON) for each in weights if _says_why(scene, each)}
    if subject and naming[subject] > max(SUBJECT, reasons[subject]) and _name_subject(scene, finding, subject):
        weights.pop(subject, None)

    weights = {
        each: weight for each, weight in weights.items() if each not in scene.after.heard or weight > LATE_REASON
    }
    if scene.long_talk and not finding.agreed:
        weights = {each: weight for each, weight in weights.items() if each.role == "user" or weight > SURE_REASON}
    likeliest = sorted(weights, key=lambda each: -weights[each])
    chosen = [each for place, each in enumerate(likeliest) if weights[each] > _least(finding, each, place)]
    weighed = [*((weights[each], piece(each)) for each in chosen), *zip(_MERITS, finding.merits, strict=False)]
    near |= set(scene.after.heard if finding.kind != "note" else ())
    for _, each in sorted(weighed, key=lambda pair: -pair[0]):
        (finding.reasons if each.source in near or each in finding.merits else finding.distant_reasons).append(each)

    _add_echo(scene, finding)
    related = [each for each in reasons if reasons[each] + naming[each] > RELATED]
    finding.context += sorted(related, key=lambda each: -reasons[each] - naming[each])[:_CONTEXT]


def _least(finding: Finding, reason: Sentence, place: int) -> float:
    """Someone who said why in the same breath seldom had another reason in another turn."""
    if reason.turn != finding.anchor.turn and any(each.source is finding.anchor for each in finding.reasons):
        return SURE_REASON
    return REASONS[min(place, len(REASONS) - 1)]


def _answers(scene: Scene, finding: Finding) -> bool:
    return finding.anchor in scene.parts[0][:1] and not scene.long_talk


def _with_own_words(scene: Scene, finding: Finding, weights: dict[Sentence, float]) -> dict[Sentence, float]:
    """What the user typed right beside a decision belongs to it, unless it is plainly something else."""
    for each in scene.part_with(finding.anchor):
        if each.line != finding.anchor.line or abs(each.number - finding.anchor.number) > 1 or each in finding.stated:
            continue
        if len(content_words(without_filler(each.text))) < 2:
            finding.echoes += [each] if scene.does(each, "reject", "accept", "chat") > 0.5 else []
        elif each not in weights or scene.does(each, "task", "question", "chat", "accept") > 0.5:
            continue
        elif scene.does(each, "decision", "rule", "reject") > weights[each] and not finding.agreed:
            finding.statement.append(piece(each))
            finding.statement.sort(key=lambda told: told.source.number)
            del weights[each]
        else:
            weights[each] = max(weights[each], PLAIN_REASON)
    return {each: weight for each, weight in weights.items() if each not in finding.echoes}


def _says_why(scene: Scene, sentence: Sentence) -> bool:
    """The cause that the agent had just found, or the "because" that the user opens their next turn with."""
    if sentence in scene.prompt:
        return scene.does(sentence, "cause") > 0.5 and scene.any_does(scene.before.heard, "problem") > 0.5
    opens = sentence in scene.after.heard[:2] and scene.does(sentence, "reason", "problem") > 0.5
    return opens and bool(cues.BECAUSE.search(sentence.text))


def _may_explain(sentence: Sentence) -> bool:
    return sentence.text[-1] not in "?？:：" and "[REDACTED" not in sentence.text


def _name_subject(scene: Scene, finding: Finding, subject: Sentence) -> bool:
    """Puts the question before an answer that is too short to say what it is about."""
    text, words = join(each.text for each in finding.statement), without_filler(subject.text)
    if len(text.encode()) > _SELF_CONTAINED * (1.5 if subject is scene.question else 1) or subject in finding.stated:
        return False
    if finding.kind == "note" and subject.turn < finding.anchor.turn - 1 and not finding.agreed:
        return False
    if len(words) > _LONGEST_SUBJECT or overlap(content_words(words), content_words(text)) >= 0.5:
        return False
    if subject.role == "agent" and (scene.does(subject, "offer") > 0.5 or _ABOUT_THAT.match(words)):
        return False
    if scene.long_talk and subject in scene.before.heard and not finding.agreed:
        return False
    finding.statement.insert(0, Piece(words.rstrip(".。:：") + ANSWER_ARROW.rstrip(), subject))
    return True


def _carried_out(scene: Scene, finding: Finding, echo: Sentence | None) -> Sentence | None:
    """The agent's report of what it did, which says what was settled where the user's words do not."""
    done = echo or (scene.echo[0] if scene.echo and finding.anchor in scene.parts[0] else None)
    if not done or done.paragraph or len(done.text) > _LONGEST_ECHO or scene.confirmed < (-2 if echo else 0):
        return None
    return done if scene.does(done, "proposal", "question", "offer", "progress") < 0.5 else None


def _add_echo(scene: Scene, finding: Finding) -> None:
    stated = content_words(" ".join(each.text for each in finding.statement))
    reply = [each for each in scene.echo if not cues.ASKING.search(each.text)]
    echo = next((each for each in reply if stated & content_words(each.text)), None)
    vague = finding.vague or finding.kind == "note" or amount(stated) < _FEW_WORDS
    if vague and (done := _carried_out(scene, finding, echo)) and amount(content_words(done.text) - stated) > 1:
        finding.statement.append(piece(done))
    elif echo and len(echo.text) <= _LONGEST_ECHO:
        finding.echoes.append(echo)
    finding.context += [echo] if echo else []
    if scene.part_with(finding.anchor) is scene.parts[-1]:
        opening = [each for each in next(subjects(reply)) if each.paragraph == reply[0].paragraph]
        finding.context += [each for each in opening if scene.does(each, "proposal", "question", "offer") < 0.5][:2]

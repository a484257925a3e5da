"""Finds the decisions and rules that the user states in their own words."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence

from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence
from engine.retain.extract.options import Option
from engine.retain.extract.reader import Evidence, crossed, log_odds
from engine.retain.extract.scene import Scene
from engine.retain.extract.wording import (
    Piece,
    amount,
    content_words,
    figures,
    is_terse,
    overlap,
    split_reason,
    without_filler,
)
from engine.values import Kind

# A ban is often followed by what to do instead.
_FORBIDS = re.compile(
    r"\b(?:never|banned|forbidden|not allowed|must(?:n'?t| not))\b|禁止|厳禁|ては(?:いけ|なら)", re.IGNORECASE
)
_SAID_OF_ANY_RULE = content_words("always never must 必ず 絶対 禁止 今後")
_LEANS_BACK = re.compile(
    r"(?:it|its|that|thats|those|they|them|only|if|then|and|but|same|for)\b|それ|その|ただ", re.IGNORECASE
)
# An errand to look something up, a description of how things stand, or a remark on the conversation itself.
_AT_HAND = re.compile(
    r"^(?:right now|currently|at the moment),? |^(?:今|いま|現在|現状)は.*[てで](?:いる|る|います)。?$"
    r"|^(?:search (?:if|whether|for)|look (?:at|for|into)|see |check (?:if|whether)|there(?: is|['’]?s| are) no"
    r"|the above)|\b(?:give|show|tell) me\b|\.\w{1,4}:\d+",
    re.IGNORECASE,
)
_SOFTENED = re.compile(
    r"^i think we should|^(?!wh|how|should|would|is |do).*\b(?:can|could) (?:you|we) .*\binstead\b", re.IGNORECASE
)
_EXPLICIT = re.compile(
    r"^(?:(?:let['’]?s|we(?:['’]ll| will)?) (?:just )?(?:use|store|keep|go with|stick (?:with|to)|switch to"
    r"|standardi[sz]e)|go with|switch to|stick with|use \S+(?: \S+)?,? (?:not|instead of|rather than)"
    r"|(?:we )?(?:always|never) (?!(?:when|after|on|in|at|the|mind|seen)\b)\w+|from now on)\b|\bwe(?:['’]ve"
    r"| have)? (?:decided|agreed|chose|settled on)\b|\bwe never\b|(?:にする|でいく|で行く|でいこう|にしよう|に決めた"
    r"|ことにした|ないこと|禁止)。?$",
    re.IGNORECASE,
)
_EXPLICIT_LIKELIHOOD = 0.9
_FEW_WORDS = 2
_ECHO = ("echoed", "new words echoed", "figure echoed", "confirmed")
_PLACE = ("settles", "accept", "opens", "precedes reason", "agent asked", "agent proposed", *_ECHO)
_FOR = ("CHOICE", "RETIRING", "STANDING", "UNIVERSAL", "QUANTITY", "EXCEPTION")
_AGAINST = ("CHORE", "ERRAND", "POINTING", "FOR_NOW", "HEDGE", "TROUBLE", "NARRATING", "PEOPLE", "PERSONAL", "ADDRESS")


def may_state(sentence: Sentence) -> bool:
    text = sentence.text
    if (cues.ASKING.search(text) and not _SOFTENED.search(text)) or text[-1] in ":：{(" or _AT_HAND.search(text):
        return False
    return bool(content_words(without_filler(text)) or figures(text))


def stating_evidence(scene: Scene, sentence: Sentence, offers: Mapping[Option, float]) -> Evidence:
    part, text = scene.part_with(sentence), without_filler(sentence.text)
    place, share = part.index(sentence), scene.does(sentence, "decision", "rule")
    leading, trailing = part[:place], part[place + 1 :]
    statement, because = split_reason(text)
    words = content_words(statement)
    echoed = amount(words & scene.echo_words)
    settled_before = scene.any_does(scene.before.heard, "decision", "rule") if part is scene.parts[0] else 0
    evidence: Evidence = {
        "settles": log_odds(share),
        "first clause settles": log_odds(_settles(scene, re.split("[,、]", statement)[0])),
        **scene.acts(sentence),
        **cues.found(text, _FOR + _AGAINST),
        "best of its part": share >= scene.any_does(part, "decision", "rule"),
        "gives reason": bool(because),
        "length": math.log(len(text.encode()) / 50),
        "names": bool(find_entities(text)),
        "item": sentence.form == "item",
        "turn length": math.log(len(scene.now.said)),
        "turn has paste": any(each.form == "code" for each in scene.now.said),
        "turn asks": any(cues.ASKING.search(each.text) for each in part),
        "turn is polite": any(cues.REQUEST.search(each.text) for each in part),
        "opens": not leading,
        "alone": len(part) == 1,
        "after refusal": bool(cues.REFUSAL.match(part[0].text)),
        **crossed("follows", scene.acts(leading[-1]) if leading else {}),
        **crossed("precedes", scene.acts(trailing[0]) if trailing else {}),
        "explained later": scene.any_does(scene.after.parts[0][:2], "reason"),
        **scene.outcome,
        "confirmed, and the best": scene.confirmed * (share >= scene.any_does(scene.said, "decision", "rule")),
        "figure echoed": bool(figures(text) & figures(" ".join(each.text for each in scene.echo))),
        "new words echoed": min(amount(words & scene.echo_words - scene.prompt_words), 3) / 3,
        "rival settles": log_odds(scene.any_does((each for each in part if each is not sentence), "decision", "rule")),
        "explains": log_odds(scene.does(sentence, "reason", "problem")),
        "chore": log_odds(scene.does(sentence, "task")),
        "afterthought": scene.does(sentence, "reason", "problem") * settled_before,
        "echoed": overlap(words, scene.echo_words),
        **crossed("reply", scene.acts(scene.echo[0]) if scene.echo else {}),
        "most echoed": all(amount(content_words(each.text) & scene.echo_words) <= echoed for each in part),
    }
    if part is scene.parts[0] and scene.any_does(leading, "task", "problem") < 0.5:
        evidence |= crossed("agent", scene.invitation) | {"offer taken": min(sum(offers.values()), 1)}
    if amount(words) <= _FEW_WORDS:
        # Wording says little of a bare name or figure, so its place has to.
        evidence |= crossed(
            "terse", {name: evidence.get(name, 0) for name in _PLACE} | {"": 1, "because": bool(because)}
        )
    return evidence


def _settles(scene: Scene, text: str) -> float:
    acts = scene.reader.acts("user", text)
    return acts["decision"] + acts["rule"]


def likelihoods(scene: Scene, offers: Mapping[Option, float]) -> dict[Sentence, float]:
    """For each sentence of the user's, how likely it is to state a decision or a rule."""
    stating = dict.fromkeys(scene.said, 0.0)
    for each in filter(may_state, scene.said):
        judged = scene.reader.judge("states", stating_evidence(scene, each, offers))
        stating[each] = max(judged, _EXPLICIT_LIKELIHOOD * is_explicit(scene, each))
    return stating


def is_explicit(scene: Scene, sentence: Sentence) -> bool:
    """Worded so plainly that it needs no support from the conversation."""
    if sentence.form != "prose" or not may_state(sentence) or cues.HEDGE.search(sentence.text):
        return False
    statement, because = split_reason(without_filler(sentence.text))
    share = max(scene.does(sentence, "decision", "rule"), _settles(scene, statement))
    if _EXPLICIT.search(statement):
        return share > 0.1
    if because:
        return share > 0.35 and not (cues.ERRAND.match(statement) or cues.REQUEST.search(statement))
    return share > 0.9 and not scene.before.last_reply and len(scene.said) < 3 and not cues.TROUBLE.search(statement)


def find_statements(scene: Scene, settling: Sequence[Sentence], kind: Kind | None = None) -> Iterator[Finding]:
    for group in _group(settling):
        is_rule = max(scene.does(each, "rule") - scene.does(each, "decision") for each in group) > 0
        finding = Finding(kind or ("rule" if is_rule else "decision"), "user", group[0], [])
        for sentence in group:
            add_statement(finding, sentence, without_filler(sentence.text))
        yield finding


def add_statement(finding: Finding, sentence: Sentence, text: str) -> None:
    statement, because = split_reason(text)
    finding.statement.append(Piece(statement, sentence))
    finding.reasons += [Piece(because, sentence)] if because else []


def leans_back(text: str) -> bool:
    return bool(_LEANS_BACK.match(text))


def _group(settling: Sequence[Sentence]) -> list[list[Sentence]]:
    """Neighbouring sentences are one decision when either needs the other."""
    groups: list[list[Sentence]] = []
    for sentence in settling:
        last = groups[-1][-1] if groups else None
        if (
            last
            and last.line == sentence.line
            and sentence.number - last.number <= 2
            and _belong(last.text, sentence.text)
        ):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return groups


def _belong(first: str, second: str) -> bool:
    return bool(
        is_terse(without_filler(first))
        or cues.RETIRING.search(first)
        or cues.REFUSAL.match(first)
        or cues.EXCEPTION.search(second)
        or (_FORBIDS.search(first) and cues.STANDING.search(second) and not _FORBIDS.search(second))
        or leans_back(second)
        or content_words(first) & content_words(second) - _SAID_OF_ANY_RULE
    )

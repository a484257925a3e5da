"""Finds what the user settled in one turn: by stating it, by picking an option or by accepting a proposal."""

import re
from collections.abc import Iterator, Sequence

from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence, subjects
from engine.retain.extract.options import Option, named, only_names, picked, place_of, read_pick
from engine.retain.extract.reasons import add_afterthought, add_background, add_echo, continues, explains
from engine.retain.extract.scene import Scene, heard
from engine.retain.extract.wording import Piece, content_words, is_terse, piece, split_reason, without_filler
from engine.sources.turn import ANSWER_ARROW

# The classifier reads a sentence alone. These multiply its odds by what the conversation adds.
_ANSWERS_AGENT = 3.0
_REFUSES = 2.0
_HAS_REASON = 2.5
_IN_LONG_TURN = 0.25
_LONG_TURN = 8  # sentences
_FAINT = 0.08  # below this no context makes a decision, so the agent's turn need not be read

_FIRST_CLAUSE = re.compile(r"(.{1,30}?)(?:[,、;] ?| [—–-]+ | (?=but |because |since )|(?<=[ぁ-ん]) )(.+)")
_BUT = re.compile(r"(?:but|except|only|as long as)\b|ただ|でも", re.IGNORECASE)
_OFFERS_CHOICE = re.compile(
    r"\b(?:which|options?|prefer\w*|candidates|ways|alternatives?|approaches|choices?|either)\b|案|どれ|どちら|候補|通り|選択",
    re.IGNORECASE,
)
_LEANS_BACK = re.compile(
    r"(?:it|its|that|thats|those|they|them|only|if|then|and|but|same)\b|それ|その|ただ", re.IGNORECASE
)
_LONGEST_SUBJECT = 110


def find_decisions(scene: Scene) -> list[Finding]:
    findings: list[Finding] = []
    parts = list(subjects(heard(scene.now)))
    for part in filter(None, parts):
        replies = part is parts[0]
        taken = _taken_up(scene, part) if replies else None
        if taken:
            add_background(scene, taken, agreed=True)
            findings.append(taken)
            used = taken.covered()
            part = [sentence for sentence in part if sentence not in used]
        findings += _stated(scene, part, replies and not taken)
    for finding in findings:
        add_echo(scene, finding)
    if findings and findings[-1].anchor in parts[-1]:
        add_afterthought(scene, findings[-1])
    return findings


def _taken_up(scene: Scene, part: list[Sentence]) -> Finding | None:
    """A reply that takes its content from the agent's turn."""
    first, *others = part
    if not scene.before.last_reply:
        return None
    finding, remark = _picked(scene, first) or _accepted(scene, first) or (None, "")
    if not finding and others and len(first.text) < 20 and scene.by_user(first, "chat") > 0.5:
        return _taken_up(scene, others)
    if not finding:
        return None
    remarks = [*([Piece(remark, first)] if remark else []), *map(piece, others)]
    own = []
    for each in remarks:
        acts = scene.user(each.text)
        settles = acts["decision"] + acts["rule"] > 0.5
        if settles and not _BUT.match(each.text) and each.source is first:
            return None  # "ok, make it 90 days" is the user's own decision
        if settles and (_BUT.match(each.text) or _scopes(each.text)):
            finding.statement.append(each)
        elif not settles and explains(scene, each.text):
            own.append(each)
    finding.reasons[:0] = own
    return finding


def _scopes(text: str) -> bool:
    return bool(cues.STANDING.search(text) or _LEANS_BACK.match(text)) and len(content_words(text)) < 12


def _picked(scene: Scene, reply: Sentence) -> tuple[Finding, str] | None:
    if pick := read_pick(reply.text):
        which, remark = pick
        offered = any(_OFFERS_CHOICE.search(each.text) for each in scene.before.last_reply)
        if remark and which.isdigit() and not offered:
            return None  # the user is numbering their own points
        if option := picked(scene.options, which):
            return _from_option(reply, option), remark
        if len(which) > 1 and scene.proposals and place_of(which) < len(scene.proposals):
            return _from_proposal(scene, reply, scene.proposals[place_of(which)]), remark
        return None
    clause = _FIRST_CLAUSE.fullmatch(reply.text)
    words, remark = clause.groups() if clause else (reply.text, "")
    if not only_names(words) or cues.ASKING.search(reply.text) or cues.REFUSAL.match(words):
        return None
    if scene.options and (option := named(scene.options, words)) and not cues.RETIRING.search(words):
        offered = any(_OFFERS_CHOICE.search(each.text) for each in scene.before.last_reply)
        if offered and scene.user(words)["problem"] + scene.user(words)["question"] < 0.5:
            return _from_option(reply, option), remark
    return None


def _accepted(scene: Scene, reply: Sentence) -> tuple[Finding, str] | None:
    clause = _FIRST_CLAUSE.fullmatch(reply.text)
    remark = ""
    if scene.by_user(reply, "accept") < 0.4:
        if not clause or cues.ASKING.search(reply.text) or scene.user(clause[1])["accept"] < 0.5:
            return None
        remark = clause[2]
        acts = scene.user(remark)
        if acts["task"] + acts["problem"] + acts["reject"] + acts["musing"] > 0.6:
            return None
    if not scene.proposals:
        return None
    proposal = max(
        scene.proposals, key=lambda each: scene.by_agent(each, "proposal") - 0.05 * scene.proposals.index(each)
    )
    return _from_proposal(scene, reply, proposal), remark


def _from_option(reply: Sentence, option: Option) -> Finding:
    statement, details = [option.title], list(option.details)
    if is_terse(option.title.text) and details:
        statement.append(details.pop(0))
    return Finding("decision", "user", reply, statement, details[:2])


def _from_proposal(scene: Scene, reply: Sentence, proposal: Sentence) -> Finding:
    label = re.search(r"(?i:option|案) ?([A-E1-9])(?![A-Za-z0-9])|\b([B-E])\b|([A-E1-9]) ?案", proposal.text)
    if label and (option := picked(scene.options, label[label.lastindex or 0].lower())):
        finding = _from_option(reply, option)
        finding.reasons.insert(0, piece(proposal))
        return finding
    finding = Finding("decision", "user", reply, [piece(proposal)])
    for sentence in scene.prompt[scene.prompt.index(proposal) + 1 :][:2]:
        if cues.ALTERNATIVE.search(sentence.text) or scene.by_agent(sentence, "offer", "question", "progress") > 0.5:
            break
        if sentence.paragraph <= proposal.paragraph + 1:
            finding.reasons.append(piece(sentence))
    if option := named(scene.options, proposal.text):
        finding.reasons += option.details[:2]
    return finding


def _stated(scene: Scene, part: list[Sentence], replies: bool) -> Iterator[Finding]:
    settling = [sentence for sentence in part if _settles(scene, part, sentence, replies)]
    groups = _group(settling)
    for group, following in zip(groups, [*groups[1:], None], strict=False):
        start, stop = part.index(group[0]), part.index(following[0]) if following else len(part)
        leading = part[:start] if group is groups[0] else []
        trailing = [each for each in part[start:stop] if each not in group and each.paragraph == group[0].paragraph]
        is_rule = max(scene.by_user(each, "rule") - scene.by_user(each, "decision") for each in group) > 0
        finding = Finding("rule" if is_rule else "decision", "user", group[0], [], context=leading[-3:])
        for sentence in group:
            statement, because = split_reason(without_filler(sentence.text))
            finding.statement.append(Piece(statement, sentence))
            finding.reasons += [Piece(because, sentence)] if because else []
        finding.reasons += [piece(each) for each in (*trailing[:3], *leading[-2:]) if explains(scene, each.text)]
        finding.echoes += [each for each in leading if scene.by_user(each, "reject", "accept") > 0.5]
        answers = replies and group is groups[0] and continues(scene, part)
        _name_subject(scene, finding, leading, answers)
        if answers:
            add_background(scene, finding, agreed=False)
        yield finding


def _settles(scene: Scene, part: list[Sentence], sentence: Sentence, replies: bool) -> bool:
    share = scene.by_user(sentence, "decision", "rule")
    if share < _FAINT or cues.ASKING.search(sentence.text) or sentence.text.endswith(":"):
        return False
    odds = share / max(1 - share, 1e-6)
    place = part.index(sentence)
    if len(scene.now.said) > _LONG_TURN:
        odds *= _IN_LONG_TURN
    # Circumstances favour one sentence of a turn, and not the reason beside it.
    if share == max(scene.by_user(each, "decision", "rule") for each in part):
        beside = [*part[place + 1 : place + 2], *next(subjects(heard(scene.after)))[:2]]
        if split_reason(sentence.text)[1] or any(scene.by_user(each, "reason") > 0.5 for each in beside):
            odds *= _HAS_REASON
        if replies and place < 2:
            odds *= _REFUSES if cues.REFUSAL.match(part[0].text) else 1
            if odds < 1 and (scene.question or scene.proposals or scene.options):
                odds *= _ANSWERS_AGENT
    if odds < 1:
        return False
    return bool(content_words(without_filler(sentence.text)))


def _group(settling: Sequence[Sentence]) -> list[list[Sentence]]:
    """Neighbouring sentences are one decision when either needs the other."""
    groups: list[list[Sentence]] = []
    for sentence in settling:
        last = groups[-1][-1] if groups else None
        if last and last.line == sentence.line and sentence.number - last.number <= 2 and _belong(last, sentence):
            groups[-1].append(sentence)
        else:
            groups.append([sentence])
    return groups


def _belong(first: Sentence, second: Sentence) -> bool:
    return bool(
        is_terse(first.text)
        or is_terse(second.text)
        or cues.RETIRING.search(first.text)
        or cues.REFUSAL.match(first.text)
        or cues.EXCEPTION.search(second.text)
        or _LEANS_BACK.match(second.text)
        or content_words(first.text) & content_words(second.text)
    )


def _name_subject(scene: Scene, finding: Finding, leading: Sequence[Sentence], answers: bool) -> None:
    """Puts the question before an answer that would mean nothing alone."""
    if not is_terse(" ".join(each.text for each in finding.statement)):
        return
    asked = [scene.question] if answers and scene.question else []
    opened = list(subjects(heard(scene.before)))[-1] if answers and not scene.agent_changed_subject else []
    raised = [each for each in (*leading[::-1], *opened[::-1]) if scene.by_user(each, "task", "question") > 0.5]
    for subject in (*asked, *raised):
        if len(subject.text) <= _LONGEST_SUBJECT:
            finding.statement.insert(
                0, Piece(without_filler(subject.text).rstrip(".。") + ANSWER_ARROW.rstrip(), subject)
            )
            return

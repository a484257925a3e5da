"""Gathers why something was decided and what it was about, from the turns on either side."""

from collections.abc import Sequence

from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Exchange, Sentence, spoken, subjects
from engine.retain.extract.scene import Scene, heard
from engine.retain.extract.wording import content_words, piece

_SHORTEST_REASON = 14  # bytes
_LONGEST_ECHO = 220


def explains(scene: Scene, text: str) -> bool:
    """For words right beside a decision, which are its reason unless they are plainly something else."""
    acts = scene.user(text)
    if len(text.encode()) < _SHORTEST_REASON or cues.ASKING.search(text):
        return False
    other = acts["task"] + acts["question"] + acts["accept"] + acts["chat"] / 2 + acts["reject"] / 2
    return other < 0.5 or (bool(cues.BECAUSE.search(text)) and other < 0.8)


def continues(scene: Scene, part: Sequence[Sentence]) -> bool:
    """Whether the user's words go on from the exchange before, without their saying so."""
    if not scene.before.last_reply:
        return False
    opening = part[0]
    if len(part) > 1 and scene.by_user(opening, "task", "problem") > 0.7 and not cues.REFUSAL.match(opening.text):
        return False
    if cues.REFUSAL.match(opening.text) or scene.question or scene.proposals or scene.options:
        return True
    raised = _open_matter(scene, scene.before)
    if any(scene.by_user(each, "problem", "question") > 0.5 for each in raised):
        return True
    words = content_words(" ".join(each.text for each in part))
    shared = words & content_words(" ".join(each.text for each in (*raised, *scene.prompt)))
    return len(shared) >= (1 if cues.REACTION.match(opening.text) else 2)


def _open_matter(scene: Scene, exchange: Exchange) -> list[Sentence]:
    """The last subject of a user's turn, unless that turn settled it."""
    last = list(subjects(heard(exchange)))[-1]
    settled = [place for place, each in enumerate(last) if scene.by_user(each, "decision", "rule") > 0.6]
    return [] if settled else [each for each in last if scene.by_user(each, "accept", "chat", "reject") < 0.6][-3:]


def add_background(scene: Scene, finding: Finding, agreed: bool) -> None:
    """The trouble or the need that led here. The agent's arguments count only if the user `agreed` with it."""
    raised = [] if scene.agent_changed_subject else _open_matter(scene, scene.before)
    opening = heard(scene.before)[:1]
    followed_up = bool(raised) and raised[0].number <= 1 and not cues.SHIFT.match(opening[0].text)
    followed_up = followed_up and _is_follow_up(scene, raised)
    raised_earlier = _open_matter(scene, scene.earlier) if followed_up else []

    listed = {each.source for option in scene.options if agreed for each in (option.title, *option.details)}
    taken = {each.source for each in (*finding.statement, *finding.reasons)}
    found = [each for each in scene.prompt if each not in listed and each not in taken]
    if scene.proposals:
        found = [each for each in found if each.number < scene.proposals[0].number]
    observing = 0.4 if agreed or not finding.reasons else 0.0
    weights = {each: scene.by_agent(each, "cause") + observing * scene.by_agent(each, "observation") for each in found}
    causes = sorted((each for each in found if weights[each] > 0.3 and each.text[-1] != ":"), key=weights.__getitem__)

    finding.reasons += [piece(each) for each in _grounds(scene, raised)]
    finding.reasons += [piece(each) for each in causes[:-3:-1]]
    finding.distant_reasons += [piece(each) for each in _grounds(scene, raised_earlier)]
    asked = [scene.question] if scene.question else []
    finding.context += [*raised_earlier, *raised, *asked, *found[-2:], *([] if agreed else scene.proposals[:1])]


def _is_follow_up(scene: Scene, raised: Sequence[Sentence]) -> bool:
    if scene.by_user(raised[0], "question", "reason") > 0.5 or cues.REACTION.match(raised[0].text):
        return True
    earlier = " ".join(each.text for each in (*heard(scene.earlier), *spoken(scene.earlier.last_reply)[-6:]))
    return len(content_words(earlier) & content_words(" ".join(each.text for each in raised))) >= 2


def _grounds(scene: Scene, raised: Sequence[Sentence]) -> list[Sentence]:
    stated = [each for each in raised if len(each.text.encode()) >= _SHORTEST_REASON and each.text[-1] not in "?？:"]
    return [each for each in stated if scene.by_user(each, "reason", "problem") > 0.35]


def add_afterthought(scene: Scene, finding: Finding) -> None:
    """A reason that the user gives only in their next turn."""
    if len(list(subjects(spoken(scene.now.last_reply)))) > 1:
        return
    said = next(subjects(heard(scene.after)))[:3]
    own = [each for each in finding.reasons if each.source.turn == finding.anchor.turn]
    later = []
    for sentence in said:
        because = bool(cues.BECAUSE.search(sentence.text))
        share = scene.by_user(sentence, "reason") + because * scene.by_user(sentence, "problem", "chat", "musing")
        if share > (0.6 if own else 0.3) and explains(scene, sentence.text):
            later.append(piece(sentence))
        elif scene.by_user(sentence, "decision", "rule", "task") > 0.6:
            return
    finding.reasons[len(own) : len(own)] = later


def add_echo(scene: Scene, finding: Finding) -> None:
    """The agent's reply tends to restate the decision in the project's own terms."""
    reply = [each for each in spoken(scene.now.first_reply)[:4] if content_words(each.text)]
    stated = content_words(" ".join(each.text for each in finding.statement))
    echo = next((each for each in reply if stated & content_words(each.text)), None)
    if echo and len(echo.text) <= _LONGEST_ECHO and not cues.ASKING.search(echo.text):
        finding.echoes.append(echo)
    finding.context += [echo] if echo else []
    if finding.kind == "decision":
        finding.context += [each for each in reply if each.paragraph == reply[0].paragraph][:2]

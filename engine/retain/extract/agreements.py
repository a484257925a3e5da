"""Finds the replies that take their content from the agent's turn, by picking an option or accepting a proposal."""

import math
import re

from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence
from engine.retain.extract.options import Option, named, only_names, picked, place_of, read_pick
from engine.retain.extract.reader import Evidence, crossed, log_odds
from engine.retain.extract.scene import Scene, heard, words_of
from engine.retain.extract.wording import Piece, as_decided, content_words, figures, is_terse, overlap, split_reason

AGREED = 0.3
MAYBE_AGREED = 0.08  # a doubtful agreement is kept as a note of the agent's
SURELY_AGREED = 0.7  # after a long turn, which has many things in it to react to
PROPOSED = 0.25
MAYBE_PROPOSED = 0.05
_OPENING_SENTENCES = 3
_READ_CLOSELY = 4  # sentences
_FEW_WORDS = 4
_CLOSING_PARAGRAPHS = 4
_FIRST_CLAUSE = re.compile(r"(.{1,30}?)(?:[,、;] ?| [—–-]+ | (?=but |because |since )|(?<=[ぁ-ん]) )(.+)")
_OFFERS_CHOICE = re.compile(
    r"\b(?:which|options?|prefer\w*|candidates|ways|alternatives?|approaches|choices?|either|possibilities|routes)\b"
    r"|案|どれ|どちら|候補|通り|選択|方法|方式",
    re.IGNORECASE,
)
_DONE = re.compile(r"(?:I )?[A-Z]?[a-z]{3,}ed (?:out|up|the|a|an|it)\b")
_NAMES_LABEL = re.compile(r"(?i:option|案) ?([A-E1-9])(?![A-Za-z0-9])|\b([B-E])\b|([A-E1-9]) ?案")

Taken = tuple[Finding, str]  # and the words that the user added in the same sentence


def find_agreement(scene: Scene) -> Taken | None:
    for opening in openings(scene)[:2]:
        if taken := _picked(scene, opening):
            return taken if taken[0].statement else None
        if len(opening.text) > 20 or scene.does(opening, "chat", "accept") < 0.5:
            break
    agreeing = {each: scene.reader.judge("agrees", agreeing_evidence(scene, each)) for each in openings(scene)}
    reply = max(agreeing, key=agreeing.__getitem__, default=None)
    if not reply or agreeing[reply] < (SURELY_AGREED if scene.long_talk else MAYBE_AGREED) or _only_orders(reply):
        return None
    proposals = {each: chance for each, chance in _proposals(scene, reply).items() if _is_put_forward(scene, each)}
    proposal = max(proposals, key=proposals.__getitem__, default=None)
    if not proposal or proposals[proposal] * agreeing[reply] < MAYBE_PROPOSED:
        return None
    if figures(_clauses(reply.text)[0]) - figures(proposal.text):
        return None  # "do 20" overrules the proposal
    finding = _from_proposal(scene, reply, proposal)
    if not finding.statement:
        return None
    if proposals[proposal] < PROPOSED or agreeing[reply] < AGREED:
        finding.kind, finding.author = "note", "agent"
    first, remark = _clauses(reply.text)
    return finding, remark if _accepts(scene, first) > 0.5 else reply.text


def openings(scene: Scene) -> list[Sentence]:
    """Where a reply to the agent can be."""
    return scene.parts[0][:_OPENING_SENTENCES] if scene.before.last_reply else []


def agreeing_evidence(scene: Scene, reply: Sentence) -> Evidence:
    part = scene.parts[0]
    first, remark = _clauses(reply.text)
    words, offered = content_words(reply.text), words_of(scene.prompt)
    others = [each for each in part if each is not reply]
    return {
        "accepts": log_odds(scene.does(reply, "accept")),
        "first clause accepts": log_odds(_accepts(scene, first)),
        "last clause accepts": _accepts(scene, re.split("[,、]", reply.text)[-1].strip()),
        **scene.acts(reply),
        **crossed("remark", scene.reader.acts("user", remark, closely=False) if remark else {}),
        **crossed("agent", scene.invitation),
        "length": math.log(len(reply.text.encode()) / 20),
        "place": part.index(reply),
        "asks": bool(cues.ASKING.search(reply.text)),
        "refuses": bool(cues.REFUSAL.match(part[0].text)),
        "repeats the offer": overlap(words, offered),
        "new words": min(len(words - offered), 6) / 3,
        "confirmed": scene.confirmed,
        "brief and proposed": scene.invitation["proposed"] * (len(words) < 3),
        "thumbs up": reply.text[0] in "👍👌🙆",
        "new figure": bool(figures(reply.text) - figures(" ".join(each.text for each in scene.prompt))),
        "another settles": scene.any_does(others, "decision", "rule"),
        "another rejects": scene.any_does(others, "reject"),
        "offer carried out": overlap(words_of(scene.echo) - words_of(part), offered),
    }


def proposing_evidence(scene: Scene, reply: Sentence) -> dict[Sentence, Evidence]:
    """For each sentence that the user may have agreed to. Only something that lasts counts, not a chore."""
    closing = scene.prompt[-1].paragraph - _CLOSING_PARAGRAPHS if scene.prompt else 0
    offered = [each for each in scene.prompt if each.paragraph > closing and content_words(each.text)]
    likeliest = sorted(offered, key=lambda each: scene.does(each, "proposal", "remedy"))[-_READ_CLOSELY:]
    offered = [each for each in offered if each in likeliest]
    scene.reader.prepare(each.text for each in offered)
    shares = {each: scene.acts(each)["proposal"] for each in offered}
    first = next((each for each in offered if shares[each] > 0.5), None)
    said = words_of(scene.parts[0])
    settled = scene.any_does(heard(scene.before), "decision", "rule")
    return {
        each: {
            "proposes": log_odds(shares[each]),
            **scene.acts(each),
            **cues.found(
                each.text,
                ("SUGGESTING", "ALTERNATIVE", "CHORE", "POINTING", "QUANTITY", "RETIRING", "ASKING", "PROCEDURE"),
            ),
            "best": shares[each] == max(shares.values()),
            "first": each is first,
            "item": each.form == "item",
            "length": math.log(len(each.text.encode()) / 90),
            "names": bool(find_entities(each.text)),
            "paragraphs after": min(offered[-1].paragraph - each.paragraph, 3),
            "chore offered after": scene.any_does(offered[place + 1 :], "offer"),
            "passed over": bool(cues.ALTERNATIVE.search(each.text)) and place == len(offered) - 1,
            "named by user": overlap(said, content_words(each.text)),
            "carried out": overlap(words_of(scene.echo), content_words(each.text)),
            "long talk": scene.long_talk,
            "introduces a list": each.text[-1] in ":：",
            "asked leave": scene.invitation["asked leave"] * (each is not scene.question),
            "confirmed": scene.confirmed,
            "skimmed": log_odds(scene.does(each, "proposal")),
            "next proposes": max((shares[after] for after in offered[place + 1 : place + 2]), default=0),
            "answers a decision": settled * (each.paragraph == 0),
            "last": place == len(offered) - 1,
            "reply is a chore": bool(cues.CHORE.search(reply.text)),
        }
        for place, each in enumerate(offered)
    }


def _only_orders(reply: Sentence) -> bool:
    return bool(cues.WORKFLOW.fullmatch(reply.text) and cues.CHORE.search(reply.text))


def _is_put_forward(scene: Scene, sentence: Sentence) -> bool:
    """A long turn is mostly explanation, so there the agent must say that it is proposing."""
    if cues.PROCEDURE.search(sentence.text) or _DONE.match(sentence.text):
        return False
    announced = bool(cues.SUGGESTING.search(sentence.text) or cues.OFFERING.search(sentence.text))
    if sentence.text[-1] in ":：":
        return announced and not scene.long_talk
    return announced or not scene.long_talk


def _proposals(scene: Scene, reply: Sentence) -> dict[Sentence, float]:
    return {each: scene.reader.judge("proposes", seen) for each, seen in proposing_evidence(scene, reply).items()}


def _clauses(text: str) -> tuple[str, str]:
    clause = _FIRST_CLAUSE.fullmatch(text)
    return (clause[1], clause[2]) if clause else (text, "")


def _accepts(scene: Scene, text: str) -> float:
    return scene.reader.acts("user", text, closely=False)["accept"]


def _picked(scene: Scene, reply: Sentence) -> Taken | None:
    offers_choice = any(_OFFERS_CHOICE.search(each.text) for each in scene.before.last_reply)
    if pick := read_pick(reply.text):
        which, remark = pick
        if remark and reply.form == "item" and not offers_choice:
            return None  # the user is numbering their own points
        if (option := picked(scene.options, which)) and (option.label or not scene.long_talk):
            return _from_option(scene, reply, option), remark
        if len(which) == 1:
            return None
        proposals = [each for each, likelihood in _proposals(scene, reply).items() if likelihood > MAYBE_PROPOSED / 2]
        if place_of(which) < len(proposals) > 1:
            return _from_proposal(scene, reply, proposals[place_of(which)]), remark
        return None
    words, remark = _clauses(reply.text)
    if not (offers_choice or scene.question) or not only_names(words) or not (option := named(scene.options, words)):
        return None
    if not (option.label or scene.question) and scene.long_talk:
        return None  # the list is part of a report
    if cues.ASKING.search(reply.text) or cues.REFUSAL.match(words) or cues.RETIRING.search(words):
        return None
    acts = scene.reader.acts("user", words)
    if acts["problem"] + acts["question"] + acts["task"] > 0.5:
        return None
    return _from_option(scene, reply, option), remark


def _from_option(scene: Scene, reply: Sentence, option: Option) -> Finding:
    """It has no statement if the options were only ways to get on with the work."""
    statement, details = [option.title], list(option.details)
    if is_terse(option.title.text) and details:
        statement.append(details.pop(0))
    if any(cues.PROCEDURE.search(each.text) for each in statement):
        return Finding("decision", "user", reply, [])
    others = {each.source for other in scene.options for each in (other.title, *other.details)}
    return Finding("decision", "user", reply, statement, merits=details[:2], agreed=True, passed_over=others)


def _from_proposal(scene: Scene, reply: Sentence, proposal: Sentence) -> Finding:
    label = _NAMES_LABEL.search(proposal.text)
    if label and (option := picked(scene.options, label[label.lastindex or 0].lower())) and option.label:
        finding = _from_option(scene, reply, option)
        finding.reasons.append(Piece(proposal.text, proposal))
        return finding
    statement, because = split_reason(proposal.text.rstrip(":："))
    reasons = [Piece(because, proposal)] if because else []
    option = named(scene.options, proposal.text)
    merits = list(option.details[:2]) if option else []
    pieces = [*_antecedent(scene, proposal), Piece(as_decided(statement), proposal)]
    return Finding("decision", "user", reply, pieces, reasons, merits=merits, agreed=True)


def _antecedent(scene: Scene, proposal: Sentence) -> list[Piece]:
    """What "that" is in "I'd make that the default"."""
    if not cues.POINTING.search(proposal.text) or len(content_words(proposal.text)) > _FEW_WORDS:
        return []
    leading = [each for each in scene.prompt if each.paragraph == proposal.paragraph and each.number < proposal.number]
    meant = max(leading[::-1], key=lambda each: bool(find_entities(each.text)), default=None)
    return [Piece(as_decided(meant.text), meant)] if meant else []

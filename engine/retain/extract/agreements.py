"""Finds the replies that take their content from the agent's turn, by picking an option or accepting a proposal."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Sentence
from engine.retain.extract.offers import offers_choice
from engine.retain.extract.options import Option, find_ordinal, named, picked, read_pick
from engine.retain.extract.reader import Evidence, crossed, log_odds
from engine.retain.extract.scene import Scene, words_of
from engine.retain.extract.wording import (
    Piece,
    amount,
    as_decided,
    content_words,
    figures,
    is_terse,
    overlap,
    split_reason,
)

_CLEAR_LEAD = 0.75  # the share of the likelihood that one offer must have to be plainly the one meant
_LASTING = 0.12  # a yes to a less likely offer than this is a yes to a chore, or to an explanation
_AGREED = 0.3
_OPENING_SENTENCES = 3
_FEW_WORDS = 4
_FIRST_CLAUSE = re.compile(r"(.{1,30}?)(?:[,、;] ?| [—–-]+ | (?=but |because |since )|(?<=[ぁ-ん]) )(.+)")
_NAMES_LABEL = re.compile(r"(?i:option|案) ?([A-E1-9])(?![A-Za-z0-9])|\b([B-E])\b|([A-E1-9]) ?案")


@dataclass(frozen=True, slots=True)
class Agreement:
    finding: Finding
    remark: str  # the words that the user added in the same sentence
    likelihood: float = 1


def find_agreement(scene: Scene, offers: Mapping[Option, float], least: float) -> Agreement | None:
    if pick := find_pick(scene):
        return pick if pick.finding.statement else None
    replies = [each for each in openings(scene) if offers and not _only_orders(each)]
    agreeing = {each: scene.reader.judge("agrees", agreeing_evidence(scene, each, offers)) for each in replies}
    reply = max(agreeing, key=agreeing.__getitem__, default=None)
    if not reply or (likelihood := 1 - math.prod(1 - each for each in agreeing.values())) < least:
        return None
    offer = max(offers, key=offers.__getitem__)
    if scene.is_busy and not _is_plain(scene, reply, offer):
        return None
    first, remark = _clauses(reply.text)
    if offer in scene.options:
        finding = _from_option(scene, reply, offer)
    elif figures(first) - figures(offer.text):
        return None  # "do 20" overrules the proposal
    else:
        finding = _from_proposal(scene, reply, offer.title.source)
    finding.vague = offers[offer] < _CLEAR_LEAD * sum(offers.values())
    proposed = offer in scene.options or scene.does(offer.title.source, "proposal", "remedy", "question") > _LASTING / 3
    if likelihood < _AGREED or offers[offer] < _LASTING or not proposed:
        finding.kind = "note"
    only_agrees = _accepts(scene, first) > 0.5 or content_words(first) <= content_words(offer.text)
    return Agreement(finding, remark if only_agrees else reply.text, likelihood) if finding.statement else None


def find_pick(scene: Scene) -> Agreement | None:
    """A label or an ordinal, such as "B" or "the second one", that has a list to point into."""
    for place, reply in enumerate(openings(scene) if scene.options else ()):
        if not (pick := read_pick(reply.text)):
            continue
        which, remark = pick
        if remark and (place > 1 or (reply.form == "item" and not offers_choice(scene))):
            return None  # the user is numbering their own points
        if (option := picked(scene.options, which)) and (option.label or not scene.long_talk):
            return Agreement(_from_option(scene, reply, option), remark)
    return None


def openings(scene: Scene) -> list[Sentence]:
    """Where a reply to the agent can be."""
    return scene.parts[0][:_OPENING_SENTENCES] if scene.before.last_reply else []


def agreeing_evidence(scene: Scene, reply: Sentence, offers: Mapping[Option, float]) -> Evidence:
    part = scene.parts[0]
    first, remark = _clauses(reply.text)
    words, offered = content_words(reply.text), scene.prompt_words
    others = [each for each in part if each is not reply]
    return {
        "offer taken": log_odds(min(sum(offers.values()), 1)),
        "accepts": log_odds(scene.does(reply, "accept")),
        "first clause accepts": log_odds(_accepts(scene, first)),
        "last clause accepts": _accepts(scene, re.split("[,、]", reply.text)[-1].strip()),
        **scene.acts(reply),
        **crossed("remark", scene.reader.acts("user", remark) if remark else {}),
        **crossed("agent", scene.invitation),
        **scene.outcome,
        "length": math.log(len(reply.text.encode()) / 20),
        "place": part.index(reply),
        "asks": bool(cues.ASKING.search(reply.text)),
        "refuses": bool(cues.REFUSAL.match(part[0].text)),
        "ordinal": find_ordinal(reply.text) is not None,
        "repeats the offer": overlap(words, offered),
        "new words": min(amount(words - offered), 6) / 3,
        "own words echoed": min(amount(words_of(part) & scene.echo_words - offered), 3) / 3,
        "names another": overlap(content_words(first) - offered, scene.echo_words),
        "all new": bool(words) and words.isdisjoint(offered) and scene.does(reply, "accept") < 0.3,
        "brief and proposed": scene.invitation["proposed"] * (len(words) < 3),
        "thumbs up": reply.text[0] in "👍👌🙆",
        "new figure": bool(figures(reply.text) - figures(" ".join(each.text for each in scene.prompt))),
        "another settles": scene.any_does(others, "decision", "rule"),
        "another rejects": scene.any_does(others, "reject"),
        "another accepts": scene.any_does(others, "accept"),
        "offer carried out": overlap(scene.echo_words - words_of(part), offered),
    }


def _is_plain(scene: Scene, reply: Sentence, offer: Option) -> bool:
    """A yes to something that is worded as a proposal, or a few words that name an option."""
    if offer in scene.options:
        return offers_choice(scene) and (
            find_ordinal(reply.text) is not None or named(scene.options, reply.text) == offer
        )
    proposed = cues.SUGGESTING.search(offer.text) or scene.does(offer.title.source, "proposal") > 0.5
    return bool(proposed) and _accepts(scene, _clauses(reply.text)[0]) > 0.5


def _only_orders(reply: Sentence) -> bool:
    return bool(cues.WORKFLOW.fullmatch(reply.text) and cues.CHORE.search(reply.text))


def _clauses(text: str) -> tuple[str, str]:
    clause = _FIRST_CLAUSE.fullmatch(text)
    return (clause[1], clause[2]) if clause else (text, "")


def _accepts(scene: Scene, text: str) -> float:
    return scene.reader.acts("user", text)["accept"]


def _from_option(scene: Scene, reply: Sentence, option: Option) -> Finding:
    """It has no statement if the options were only ways to get on with the work."""
    statement, details = [option.title], list(option.details)
    if is_terse(option.title.text) and details:
        statement.append(details.pop(0))
    if any(cues.PROCEDURE.search(each.text) for each in statement):
        return Finding("decision", "user", reply, [])
    others = {each.source for other in scene.options for each in other.pieces}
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

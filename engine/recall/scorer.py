"""The one scorer. The strategies propose facts, and each fact is then judged by all of them.

A score is a sum of weighted signals, on a scale where one point makes a fact about e times likelier to be the answer.
"""

from dataclasses import dataclass

import numpy as np

from engine.recall.arrays import Floats, Ints, Mask, best
from engine.recall.catalog import Catalog
from engine.recall.graph import Named
from engine.recall.keyword import Matches
from engine.recall.order import newer_first
from engine.recall.question import Question
from engine.recall.relevance import relevance
from engine.recall.semantic import Meaning
from engine.values import Strategy

MEANING = 1.8  # for each standard deviation above chance
NEARBY_MEANING = 0.6
UNEMBEDDED = 2.0
WORDS = 1.6  # for each word that no other fact holds
NEARBY_WORDS = 1.5
CONVERSATION_WORDS = 0.7
SUBJECT = 1.4
MENTION = 0.5
TIME = 4.5
SETTLED = 3.5  # a decision, rule or lesson
RULE = 0.8  # on top of that: a rule bears on work that does not name it
UNSURE = -1.0
FULLNESS = 0.3  # for each e-fold in its length: a few words with no reason are seldom a real decision
SUBSTANCE = 1.4  # for each e-fold in a note's length
QUESTION = -0.8
OUTDATED = -3.0  # a note from beside a decision that has been replaced
# How much a word counts when it was said this many turns from the fact. An answer seldom repeats the question.
NEARBY = {-2: 0.7, -1: 1.0, 1: 0.6, 2: 0.4}
_STEPS = np.array(list(NEARBY))[:, None]
_MEANING_STEPS = np.arange(-2, 3)[:, None]
_FULL_NOTE = 200  # characters
_FULL_DECISION = 240  # bytes
_SURROUNDING_TERMS = 32


@dataclass(frozen=True)
class Leads:
    """What the three strategies that need no model made of a query."""

    shares: dict[Strategy, Floats]  # for every fact
    matches: Matches | None
    proposed: Ints


@dataclass(frozen=True)
class Ranking:
    """The best first."""

    question: Question
    places: Ints
    shares: dict[str, Floats]
    relevance: Floats
    ranks: dict[Strategy, Ints]  # 0 where the strategy did not find it


def weigh_leads(
    catalog: Catalog,
    matches: Matches | None,
    named: Named | None,
    timeliness: Floats | None,
    allowed: Mask | None,
    count: int,
) -> Leads:
    """A strategy gives None when it is switched off or has nothing to go on."""
    shares: dict[Strategy, Floats] = {}
    if matches:
        shares["keyword"] = WORDS * matches.scores(len(catalog))
    if named:
        shares["graph"] = MENTION * named.mentions + SUBJECT * named.subjects
    if timeliness is not None:
        shares["temporal"] = TIME * timeliness
    total = sum(shares.values(), np.zeros(len(catalog), np.float32))
    total[(total > 0) & ~catalog.notes] += SETTLED
    proposed = best(total if allowed is None else total * allowed, count)
    if matches:
        turns = catalog.dialogue.turn_of[best(shares["keyword"], count // 4)]
        beside = catalog.dialogue.beside(turns, -_STEPS)
        neighbours = catalog.dialogue.facts_of(beside[beside >= 0])[: 2 * count]
        proposed = np.concatenate([proposed, neighbours if allowed is None else neighbours[allowed[neighbours]]])
    return Leads(shares, matches and matches.worthiest(_SURROUNDING_TERMS), proposed)


def rank(catalog: Catalog, question: Question, leads: Leads, meaning: Meaning | None, nearest: Ints) -> Ranking:
    places, inverse = np.unique(np.concatenate([leads.proposed, nearest]), return_inverse=True)
    near = np.bincount(inverse[len(leads.proposed) :], minlength=len(places)) > 0
    nothing = np.zeros(len(places), np.float32)
    found = {strategy: scores[places] for strategy, scores in leads.shares.items()}
    ranks = {strategy: _ranks(scores, scores > 0) for strategy, scores in found.items()}
    nearby, conversation = _surroundings(catalog, leads.matches, places) if leads.matches else (nothing, nothing)
    margins = nothing + np.nan
    if meaning:
        nearness = meaning.nearness(places)
        margins, lacking = nearness.above_routine, np.isnan(nearness.above_chance)
        found["semantic"] = MEANING * np.where(lacking, 0, nearness.above_chance)
        ranks["semantic"] = _ranks(found["semantic"], ~lacking & near)
        nearby = nearby + _meaning_nearby(catalog, places, found["semantic"])
        if "keyword" in found:  # a fact that was stored a moment ago must not lose for having no vector yet
            found["keyword"] = found["keyword"] * np.where(lacking, UNEMBEDDED, 1).astype(np.float32)
    shares: dict[str, Floats] = {strategy: each for strategy, each in found.items()}
    shares |= {"nearby": nearby, "conversation": conversation, "kind": _priors(catalog, places)}
    scores = np.sum(list(shares.values()), axis=0)
    if meaning and not question.periods:
        shares["newer"] = newer_first(catalog, places, scores, nearness.centred)
        scores = scores + shares["newer"]
    order = np.lexsort((-catalog.said_at[places], -scores))
    return Ranking(
        question,
        places[order],
        {name: each[order] for name, each in shares.items()},
        relevance(scores[order], margins[order], catalog.notes[places[order]], question, len(catalog)),
        {strategy: each[order] for strategy, each in ranks.items()},
    )


def _meaning_nearby(catalog: Catalog, places: Ints, own: Floats) -> Floats:
    """What a fact gains when one within two turns of it is nearer to the query."""
    turns = catalog.dialogue.turn_of[places]
    nearest = np.zeros(len(catalog) + 1, np.float32)
    np.maximum.at(nearest, turns, own)
    around = nearest[catalog.dialogue.beside(turns, _MEANING_STEPS)].max(axis=0)
    return np.asarray(NEARBY_MEANING * np.maximum(around - np.maximum(own, 0), 0), np.float32)


def _priors(catalog: Catalog, places: Ints) -> Floats:
    length = np.log(np.minimum(catalog.characters[places] + 10, _FULL_NOTE) / _FULL_NOTE)
    as_note = SUBSTANCE * length + QUESTION * catalog.asks[places] + OUTDATED * catalog.beside_replaced[places]
    as_settled = SETTLED + RULE * catalog.rules[places] + UNSURE * catalog.unsure[places]
    fullness = np.log(np.clip(catalog.bytes[places], _FULL_DECISION / 8, _FULL_DECISION) / _FULL_DECISION)
    return np.asarray(np.where(catalog.notes[places], as_note, as_settled + FULLNESS * fullness), np.float32)


def _surroundings(catalog: Catalog, matches: Matches, places: Ints) -> tuple[Floats, Floats]:
    """What the query's words add where a fact lacks them but the talk around it has them."""
    dialogue = catalog.dialogue
    own = matches.strongest(np.arange(len(catalog)), places)
    around = matches.strongest(dialogue.turn_of, dialogue.beside(dialogue.turn_of[places], _STEPS))
    nearby = (around * np.array(list(NEARBY.values()), np.float32)[:, None, None]).max(axis=0)
    conversation = matches.strongest(dialogue.conversation_of, dialogue.conversation_of[places])
    return NEARBY_WORDS * np.maximum(nearby - own, 0).sum(axis=1), CONVERSATION_WORDS * conversation.sum(axis=1)


def _ranks(scores: Floats, found: Mask) -> Ints:
    return np.where(found, np.argsort(np.argsort(np.where(found, -scores, np.inf), kind="stable")) + 1, 0)

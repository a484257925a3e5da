"""Turns labelled dialogues into cases for the judges: the evidence, and the right answer."""

import random
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from types import SimpleNamespace

from engine.recall.arrays import unit
from engine.recall.encoder import Encoder
from engine.recall.vectors import embed_facts, unpack
from engine.retain.extract import find_all, read_scenes
from engine.retain.extract.agreements import agreeing_evidence, find_pick, openings
from engine.retain.extract.background import surroundings
from engine.retain.extract.finding import Finding
from engine.retain.extract.lessons import accounts, causing_evidence, fixing_evidence
from engine.retain.extract.offers import proposing_evidence, weigh_offers
from engine.retain.extract.reader import Evidence, Reader
from engine.retain.extract.scene import Scene
from engine.retain.extract.statements import add_statement, may_state, stating_evidence
from engine.retain.extract.wording import piece
from engine.retain.supersession import Candidate, Vectors, weigh_pairs
from training.dialogues import Project

Case = tuple[str, Evidence, bool]
_SMALL_BANKS = (2, 3, 6)
_WHOLE = 2  # how many times the whole project counts


def offer_cases(project: Project, reader: Reader) -> Iterator[Case]:
    for scene in _scenes(project, reader):
        agreed = {number for each in scene.parts[0] for number in project.facts(each, "y")}
        for offer, evidence in ({} if find_pick(scene) else proposing_evidence(scene)).items():
            yield "proposes", evidence, any(agreed & project.facts(each.source, "d") for each in offer.pieces)


def sentence_cases(project: Project, reader: Reader) -> Iterator[Case]:
    """These rest on the judge of offers."""
    for scene in _scenes(project, reader):
        yield from _settling_cases(project, scene)
        yield from _background_cases(project, scene)
        yield from _lesson_cases(project, scene)


def _scenes(project: Project, reader: Reader) -> Iterator[Scene]:
    for turns, sentences in project.conversations:
        yield from read_scenes(turns, sentences, reader)


def _settling_cases(project: Project, scene: Scene) -> Iterator[Case]:
    offers, pick = weigh_offers(scene), find_pick(scene)
    for sentence in filter(may_state, scene.said):
        if not (pick and sentence is pick.finding.anchor):
            yield "states", stating_evidence(scene, sentence, offers), bool(project.facts(sentence, "dr"))
    for reply in openings(scene) if offers and not pick else ():
        yield "agrees", agreeing_evidence(scene, reply, offers), bool(project.facts(reply, "y") - {0})


def _background_cases(project: Project, scene: Scene) -> Iterator[Case]:
    for anchor in scene.said:
        for number in project.facts(anchor, "dry") - {0}:
            finding = Finding("decision", "user", anchor, [], agreed=bool(project.facts(anchor, "y")))
            if finding.agreed:
                finding.statement = [
                    piece(each) for each in scene.before.last_reply if number in project.facts(each, "d")
                ]
                finding.passed_over = {each.source for one in scene.options for each in one.pieces}
            else:
                add_statement(finding, anchor, anchor.text)
            for each, evidence in surroundings(scene, finding).items():
                yield "explains", evidence, number in project.facts(each, "w")
                yield "names", evidence, number in project.facts(each, "s")


def _lesson_cases(project: Project, scene: Scene) -> Iterator[Case]:
    for told in accounts(scene):
        for cause, evidence in causing_evidence(scene, told).items():
            lesson = project.facts(cause, "c")
            # Trouble that led to a decision is rightly called a cause, and no example of a slip not worth keeping.
            if lesson or not project.facts(cause, "w"):
                yield "causes", evidence, bool(lesson)
            for each, seen in fixing_evidence(scene, told, cause).items():
                yield "fixes", seen, bool(lesson & project.facts(each, "f"))


def numbers(project: Project, finding: Finding) -> set[int]:
    """The labelled facts that a finding states."""
    return {number for each in finding.shown()[0] for number in project.facts(each.source, "drf")}


@dataclass
class Bank:
    """A project's decisions as the extractor finds them, mistakes included."""

    facts: list[Candidate]
    states: list[set[int]]  # the labelled facts that each is
    replaces: list[set[int]]  # and those that it replaces
    vectors: tuple[Vectors, Vectors]

    def is_change(self, older: int, newer: int) -> bool:
        return bool(self.states[older] & self.replaces[newer])


def read_bank(project: Project, reader: Reader, encoder: Encoder) -> Bank:
    facts: list[Candidate] = []
    states = []
    for conversation, (turns, sentences) in enumerate(project.conversations):
        findings = [
            each for each in find_all(read_scenes(turns, sentences, reader)) if each.kind in ("decision", "rule")
        ]
        for finding in sorted(findings, key=lambda each: (each.anchor.turn, each.anchor.number)):
            draft = finding.draft(turns)
            facts.append(Candidate(str(len(facts)), draft.kind, draft.text, draft.reason, draft.context, conversation))
            states.append(numbers(project, finding))
    blobs = embed_facts(encoder, [SimpleNamespace(row=fact.id, **asdict(fact)) for fact in facts])
    texts, topics = (unit(unpack(list(blobs.values()), topics).astype("f4")) for topics in (False, True))
    replaces = [{project.replaces[each] for each in own if each in project.replaces} for own in states]
    return Bank(facts, states, replaces, (texts, topics))


def replacement_cases(bank: Bank) -> Iterator[Case]:
    """From the whole project and from small samples of it, since a new bank has little to compare with."""
    sample, places = random.Random(0).sample, range(len(bank.facts))
    changes = [(older, newer) for newer in places for older in range(newer) if bank.is_change(older, newer)]
    samples = [list(places)] * _WHOLE + [sorted(sample(places, size)) for size in _SMALL_BANKS if size < len(places)]
    samples += [sorted({*pair, *sample(places, extra)}) for pair, extra in zip(changes, (0, 3), strict=False)]
    for chosen in samples:
        vectors = bank.vectors[0][chosen], bank.vectors[1][chosen]
        for question, given in (("replaces", vectors), ("replaces, by words", None)):
            for newer, rivals in weigh_pairs([bank.facts[place] for place in chosen], given):
                for older, evidence in rivals.items():
                    yield question, evidence, bank.is_change(chosen[older], chosen[newer])

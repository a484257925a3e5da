"""Turns labelled dialogues into cases for the judges: the evidence, and the right answer."""

import random
from collections.abc import Iterator, Sequence

from engine.retain.draft import Embed
from engine.retain.extract import find_all, read_scenes
from engine.retain.extract.agreements import agreeing_evidence, openings, proposing_evidence
from engine.retain.extract.background import surroundings
from engine.retain.extract.finding import Finding
from engine.retain.extract.lessons import accounts, causing_evidence, fixing_evidence
from engine.retain.extract.options import read_pick
from engine.retain.extract.reader import Evidence, Reader
from engine.retain.extract.scene import Scene
from engine.retain.extract.statements import add_statement, may_state, stating_evidence
from engine.retain.extract.wording import piece
from engine.retain.supersession import Candidate, Vectors, weigh_pairs
from training.dialogues import Project

Case = tuple[str, Evidence, bool]
Decided = tuple[
    Candidate, set[tuple[str, int]], set[tuple[str, int]]
]  # with the labelled facts that it is and replaces
_SMALL_BANKS = (2, 3, 6)


def sentence_cases(project: Project, reader: Reader) -> Iterator[Case]:
    for turns, sentences in project.conversations:
        for scene in read_scenes(turns, sentences, reader):
            yield from _statement_cases(project, scene)
            yield from _agreement_cases(project, scene)
            yield from _background_cases(project, scene)
            yield from _lesson_cases(project, scene)


def _statement_cases(project: Project, scene: Scene) -> Iterator[Case]:
    for sentence in filter(may_state, scene.said):
        if not project.facts(sentence, "y") - {0}:
            yield "states", stating_evidence(scene, sentence), bool(project.facts(sentence, "dr"))


def _agreement_cases(project: Project, scene: Scene) -> Iterator[Case]:
    for reply in openings(scene):
        agreed = project.facts(reply, "y")
        if not read_pick(reply.text) and not (agreed and scene.options):
            yield "agrees", agreeing_evidence(scene, reply), bool(agreed)
            if agreed or scene.does(reply, "accept") > 0.5:
                for each, evidence in proposing_evidence(scene, reply).items():
                    yield "proposes", evidence, bool(agreed & project.facts(each, "d"))
        if agreed:
            return


def _background_cases(project: Project, scene: Scene) -> Iterator[Case]:
    for anchor in scene.said:
        for number in project.facts(anchor, "dry") - {0}:
            finding = Finding("decision", "user", anchor, [], agreed=bool(project.facts(anchor, "y")))
            if finding.agreed:
                finding.statement = [
                    piece(each) for each in scene.before.last_reply if number in project.facts(each, "d")
                ]
                finding.passed_over = {each.source for one in scene.options for each in (one.title, *one.details)}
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


def decisions(project: Project, reader: Reader) -> list[Decided]:
    """As the extractor finds them, mistakes included."""
    found: list[Decided] = []
    for turns, sentences in project.conversations:
        for finding in sorted(find_all(read_scenes(turns, sentences, reader)), key=lambda each: each.anchor.turn):
            if finding.kind != "lesson":
                draft, own = finding.draft(turns), numbers(project, finding)
                fact = Candidate(
                    f"{project.name} {len(found)}", draft.kind, draft.text, draft.reason, draft.context, id(turns)
                )
                replaced = {(project.name, project.replaces[each]) for each in own if each in project.replaces}
                found.append((fact, {(project.name, each) for each in own}, replaced))
    return found


def vectors_of(bank: Sequence[Decided], embed: Embed | None) -> tuple[Vectors, Vectors] | None:
    texts = [f"{fact.text} {fact.reason or ''}".strip() for fact, _, _ in bank]
    contexts = [fact.context or text for (fact, _, _), text in zip(bank, texts, strict=True)]
    return (embed(texts), embed(contexts)) if embed else None


def replacement_cases(bank: Sequence[Decided], embed: Embed | None) -> Iterator[Case]:
    """From the whole project and from small samples of it, since a new bank has little to compare with."""
    sample = random.Random(0).sample
    samples = [list(range(len(bank)))]
    samples += [sorted(sample(range(len(bank)), size)) for size in _SMALL_BANKS * 3 if size < len(bank)]
    changes = [(old, new) for new in range(len(bank)) for old in range(new) if bank[old][1] & bank[new][2]]
    samples += [
        sorted({*change, *sample(range(len(bank)), extra)}) for change, extra in zip(changes, (0, 3), strict=False)
    ]
    for places in samples:
        chosen = [bank[place] for place in places]
        for newer, rivals in weigh_pairs([fact for fact, _, _ in chosen], vectors_of(chosen, embed)):
            for older, evidence in rivals.items():
                yield "replaces", evidence, bool(chosen[older][1] & chosen[newer][2])

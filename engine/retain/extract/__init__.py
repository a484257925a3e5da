"""Finds the facts in a stretch of conversation."""

from collections.abc import Sequence

from engine.retain.draft import Draft, StoredTurn
from engine.retain.extract.approvals import find_answers, find_numbered_answers, find_plan
from engine.retain.extract.decisions import find_decisions
from engine.retain.extract.finding import Finding
from engine.retain.extract.layout import Exchange, Sentence, read_exchanges, read_turn
from engine.retain.extract.lessons import find_lesson
from engine.retain.extract.notes import find_notes
from engine.retain.extract.reader import Reader
from engine.retain.extract.scene import Scene


def extract(turns: Sequence[StoredTurn]) -> list[Draft]:
    """In the order in which they were said."""
    sentences = [read_turn(index, turn) for index, turn in enumerate(turns)]
    reader = Reader()
    findings = find_all(read_scenes(turns, sentences, reader))
    covered = {sentence for finding in findings for sentence in finding.covered()}
    drafts = [finding.draft(turns) for finding in findings]
    for turn, said, following in zip(turns, sentences, [*turns[1:], None], strict=False):
        working = turn.role == "agent" and following is not None and following.role == "agent"
        drafts += find_notes(turn, said, covered, working, reader)
    return sorted(drafts, key=lambda draft: (draft.spans[0].turn, draft.spans[0].sentence))


def read_scenes(turns: Sequence[StoredTurn], sentences: Sequence[list[Sentence]], reader: Reader) -> list[Scene]:
    exchanges = [Exchange(), Exchange(), *read_exchanges(turns, sentences), Exchange()]
    neighbours = zip(exchanges, exchanges[1:], exchanges[2:], exchanges[3:], strict=False)
    return [scene for four in neighbours if not (scene := Scene(*four, reader)).is_relayed]


def find_all(scenes: Sequence[Scene]) -> list[Finding]:
    findings = [finding for scene in scenes for finding in _settled(scene)]
    taken = {each for finding in findings if finding.kind != "note" for each in finding.stated}
    lessons = [lesson for scene in scenes if (lesson := find_lesson(scene, taken))]
    taught = {each for lesson in lessons for each in lesson.stated}
    return [each for each in findings if each.kind != "note" or taught.isdisjoint(each.stated)] + lessons


def _settled(scene: Scene) -> list[Finding]:
    if scene.now.via == "answer":
        return list(find_answers(scene))
    if scene.now.via == "plan":
        return list(find_plan(scene))
    return list(find_numbered_answers(scene)) or find_decisions(scene)

"""Reads the model-labelled dialogues.

A file is one project, "===" starts a conversation, and "U: " or "A: " starts a turn. A tag marks the sentence that
it stands in, and its number says which fact it belongs to:

    {d3} states decision 3     {r3} states a rule     {d7>3} replaces decision 3     {s3} names its subject
    {y3} agrees to it          {y} agrees to a chore  {w3} says why                  {c3} {f3} a lesson's cause and fix
"""

import re
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from pathlib import Path

from engine.retain.draft import StoredTurn
from engine.retain.extract.layout import Sentence, read_turn
from engine.retain.sentences import split_sentences

FOLDER = Path(__file__).with_name("dialogues")
_TAG = re.compile(r"\{([drsywcf])(\d*)(?:>(\d+))?\}")


@dataclass
class Project:
    name: str
    conversations: list[tuple[list[StoredTurn], list[list[Sentence]]]] = field(default_factory=list)
    tags: dict[Sentence, set[tuple[str, int]]] = field(default_factory=dict)
    replaces: dict[int, int] = field(default_factory=dict)

    def facts(self, sentence: Sentence, letters: str) -> set[int]:
        """The numbers in its tags of these kinds. A chore is 0."""
        return {number for letter, number in self.tags[sentence] if letter in letters}

    def is_afterthought(self, sentence: Sentence) -> bool:
        """Whether it does nothing but say why, of something that is already settled."""
        if not (explained := self.facts(sentence, "w")) or self.facts(sentence, "dry"):
            return False
        earlier = takewhile(lambda each: each is not sentence, self.tags)
        return any(each.role == "user" and explained & self.facts(each, "dry") for each in earlier)


def read_projects() -> list[Project]:
    return [_read(path) for path in sorted(FOLDER.glob("*.txt"))]


def _read(path: Path) -> Project:
    project = Project(path.stem)
    for conversation in path.read_text(encoding="utf-8").split("===\n")[1:]:
        pieces = re.split(r"^([UA]): ", conversation, flags=re.MULTILINE)[1:]
        turns: list[StoredTurn] = []
        sentences: list[list[Sentence]] = []
        for speaker, tagged in zip(pieces[::2], pieces[1::2], strict=True):
            raw = tuple(split_sentences(_TAG.sub("", tagged).rstrip()))
            turns.append(StoredTurn("user" if speaker == "U" else "agent", "said", raw))
            sentences.append(read_turn(len(sentences), turns[-1]))
            project.tags |= {each: set() for each in sentences[-1]}
            by_number, ends = {each.number: each for each in sentences[-1]}, list(accumulate(map(len, raw)))
            for tag in _TAG.finditer(tagged):
                offset = len(_TAG.sub("", tagged[: tag.start()]))
                project.tags[by_number[sum(end <= offset for end in ends)]].add((tag[1], int(tag[2] or 0)))
                if tag[3]:
                    project.replaces[int(tag[2])] = int(tag[3])
        project.conversations.append((turns, sentences))
    return project

"""Keeps whatever else of substance was said, a few sentences to a note."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from engine.retain.draft import Draft, Span, StoredTurn
from engine.retain.entities import find_entities
from engine.retain.extract import cues
from engine.retain.extract.layout import LONGEST_SENTENCE, Sentence, names_speaker, spoken
from engine.retain.extract.reader import Reader
from engine.retain.extract.wording import amount, content_words, join

ROOM = 500
_MAX_NOTES = 24  # of one turn in a conversation, where more is a paste
_MAX_PATHS = 6

_PLEASANTRY = (
    r"ok(?:ay)?|k|y(?:es|eah?|ep|up)?|no(?:pe)?|nah|sure|fine|thanks?(?: you)?|thx|ty|please|pls|great|good|nice|cool"
    r"|perfect|excellent|work|job|ship it|catch|done|noted|understood|agreed|got it|will do|i see|aha|ah|oh|hmm+|wow"
    r"|ugh|lol|hi|hello|right|exactly|found it|(?:sounds|looks) good|lgtm|makes sense|that makes sense|go (?:ahead"
    r"|on)|continue|do (?:it|that)|good (?:catch|question|call)|you'?re (?:absolutely )?right|that'?s it|fixed"
    r"|good to know|warmup|はい|うん|ええ|いいえ|了解|承知|把握|[分わ]かりました|かしこまりました|ありがと|なるほど"
    r"|おけ|お願い|おねがい|よろしく|続けて|そうそう|そうですね|だよね|完了|です|しました|いたしました|します|う"
    r"|ございます"
)
_BARE = re.compile(rf"(?:(?:{_PLEASANTRY})(?![a-z])\W*+){{1,6}}|\W*(?:[1-9a-e]\W*)?", re.IGNORECASE)
_PROGRESS = re.compile(
    r"(?:(?:now|first|next|then|so|ok|okay|good|great|perfect|and|but|actually|finally|also)[,!]? )*"
    r"(?:let me|let['’]?s (?:also |now )?(?:check|see|look|run|try|verify|test|start)|now (?:let|i['’]?ll|i need|to )"
    r"|i(?:['’]ll| will| need to|['’]m going to) (?:now |also |first )?(?:help|start|check|look|read|run|search|examine"
    r"|verify|see|update|fix|explore|take a)|i(?:['’]m| am) (?:now )?(?!planning|thinking|assuming)\w+ing\b"
    r"|(?:checking|looking|running|reading|pulling|searching|waiting|fetching|verifying) [^,]{0,80}$"
    r"|(?:now )?i (?:can )?(?:see|have|understand) the (?:issue|problem|full picture)\W*$)"
    r"|.{0,40}(?:確認し|見|調べ|調査し|実行し|読み|見てみ|探し|取り|集計し)(?:ていき)?ます[。:：]?$",
    re.IGNORECASE,
)
_ALL_WELL = re.compile(
    r"\W*(?:all |the |both |\d+ )*(?:\w+ )?(?:tests?|checks?|lint|build|ci)?,? ?(?:is |are |still |now )*"
    r"(?:pass(?:es|ed|ing)?|green|clean|committed|pushed)(?: now| again| as \S+| to \S+)?\W*"
    r"|(?:テストは ?)?(?:\d+ ?件)?(?:すべて|全て)?(?:通っています|通りました|成功しました|通過です)。?",
    re.IGNORECASE,
)
_DOING = re.compile(r"\bI(?:['’]m \w+ing|['’]ll)\b|\blet me\b")
_NARRATION = 400  # characters: a longer turn in the middle of the agent's work is a report
_SHORTEST_FINDING = 50  # bytes
_ERRAND_WORDS = 2
_POLITE = content_words("please pls ok okay now let")


def find_notes(
    turn: StoredTurn, sentences: Sequence[Sentence], covered: Collection[Sentence], working: bool, reader: Reader
) -> Iterator[Draft]:
    """`working` means that the agent said this between its tool calls, and went on."""
    left = [each for each in sentences if each not in covered]
    relayed = names_speaker(sentences)
    short = sum(len(each.raw) for each in sentences) <= (LONGEST_SENTENCE if relayed else ROOM)
    if short and len(left) == len(sentences) and (relayed or turn.role == "user") and not _has_paste(turn, sentences):
        if relayed or not all(map(_is_chatter, sentences)):
            yield _note(turn, sentences, "".join(each.raw for each in sentences).strip())
        return
    left = [each for each in left if turn.via == "document" or not _is_chatter(each)]
    if working and sum(len(each.text) for each in spoken(sentences)) <= _NARRATION:
        left = [each for each in left if _is_finding(reader, each)]
    lead_ins = {one for one, other in pairwise(sentences) if other.form == "code" and _only_introduces(one)}
    prose = [each for each in left if each.form not in ("code", "row") and each not in lead_ins]
    if turn.via == "document" or (turn.role == "user" and not spoken(sentences)):
        prose = left  # the paste is all that they gave
    groups = list(_groups(prose))
    for group in groups if turn.via == "document" else groups[:_MAX_NOTES]:
        yield _note(turn, group, join(map(_as_shown, group)))


def _has_paste(turn: StoredTurn, sentences: Sequence[Sentence]) -> bool:
    return turn.via != "document" and any(each.form == "code" for each in sentences)


def _is_chatter(sentence: Sentence) -> bool:
    text = sentence.text
    if sentence.role == "user":
        return bool(_BARE.fullmatch(text) or cues.WORKFLOW.fullmatch(text)) or _is_small_errand(text)
    if text[-1] in "?？" and len(content_words(text)) < 2:
        return True
    return bool(_BARE.fullmatch(text) or _PROGRESS.match(text) or _ALL_WELL.fullmatch(text))


def _is_small_errand(text: str) -> bool:
    """A request or a question that names next to nothing, such as "can you update these tests?"."""
    if len(text.encode()) > _SHORTEST_FINDING:
        return False
    asks = cues.ASKING.search(text) or cues.ERRAND.match(text) or cues.REQUEST.search(text)
    return bool(asks) and amount(content_words(text) - _POLITE) <= _ERRAND_WORDS and not find_entities(text)


def _only_introduces(sentence: Sentence) -> bool:
    """Such as "the result is:", which says nothing without the output that follows it."""
    return sentence.text[-1] in ":：" and len(sentence.text.encode()) < _SHORTEST_FINDING


def _is_finding(reader: Reader, sentence: Sentence) -> bool:
    if len(sentence.text.encode()) < _SHORTEST_FINDING or sentence.text[-1] in ":：" or _DOING.search(sentence.text):
        return False
    acts = reader.acts("agent", sentence.text)
    return acts["observation"] + acts["cause"] > 0.5


def _as_shown(sentence: Sentence) -> str:
    return f"{sentence.text}:" if sentence.form == "heading" and sentence.text[-1].isalnum() else sentence.text


def _groups(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    """Breaks between paragraphs where it can, and keeps a heading with what it heads."""
    sizes: dict[int, int] = {}
    for each in sentences:
        sizes[each.paragraph] = sizes.get(each.paragraph, 0) + len(each.text) + 2
    group: list[Sentence] = []
    size = 0
    for each in sentences:
        opens = bool(group) and each.paragraph != group[-1].paragraph and group[-1].form != "heading"
        coming = sizes[each.paragraph] if opens and size > ROOM // 3 else len(each.text)
        if group and (size + coming > ROOM or (each.form == "heading" and opens and size > ROOM // 2)):
            yield group
            group, size = [], 0
        group.append(each)
        size += len(each.text) + 2
    if any(each.form != "heading" for each in group) or len(group) == len(sentences) > 0:
        yield group


def _note(turn: StoredTurn, sentences: Sequence[Sentence], text: str) -> Draft:
    spans = tuple(Span(each.turn, each.number) for each in sentences)
    author = "agent" if turn.via == "plan" else turn.role
    return Draft("note", text, author, spans, entities=find_entities(text, turn.paths[:_MAX_PATHS]))

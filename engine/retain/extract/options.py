"""The alternatives that the agent laid out, and which of them a reply picks."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from engine.retain.extract.layout import Sentence
from engine.retain.extract.wording import Piece, content_words

_NAME = r"(?:option|plan|approach|alternative|number|no\.|#|案|方法|パターン|プラン)"
_LABEL = re.compile(
    rf"(?:{_NAME} ?(?P<named>[a-e1-9])\b[ .):：—–-]*|[(（]?(?P<bare>[a-e1-9１-９])(?:案[ .:：]*|[.):：）．](?!\d) ?"
    r"| [—–-] )"
    r"|(?P<circled>[①-⑨]) ?)",
    re.IGNORECASE | re.ASCII,
)
_INLINE_LABEL = re.compile(r"[(（]([a-e1-9])[)）] ?", re.IGNORECASE)
_PLACES = {
    0: "first 1st former top 最初 前者 一つ目 ひとつ目",
    1: "second 2nd middle 真ん中 二つ目 ふたつ目",
    2: "third 3rd 三つ目",
    3: "fourth",
    -1: "last latter bottom 後者 最後 後のほう あとのほう",
}
_ORDINALS = {word: place for place, words in _PLACES.items() for word in words.split()}
_ORDINAL = re.compile(rf"(?<![a-z])(?:{'|'.join(_ORDINALS)})(?![a-z])")
_LEAD_IN = (
    r"(?:(?:ok|okay|yes|yeah|yep|hmm+|um|so|then|well|right|let'?s|lets|i'?d|i'?ll|we'?ll|i|we|think|guess|say|like"
    r"|prefer|can|you|just|please|go|going|with|for|do|try|take|pick|use|the|it has to be|it'?s|definitely|probably"
    r"|obviously)[,.]? |(?:じゃあ?|では|なら|うん|うーん|はい|やっぱり?|ここは)[、 ]?)*"
)
_LEAD_OUT = (
    r"(?: (?:one|option|please|pls|then|obviously|it is|i think|i guess|for sure|for now|definitely|sounds \w+"
    r"|looks \w+|seems \w+|is (?:fine|good|best|better|clever)|works|\w+ly))*(?:案|番目?|つ目|個目)? ?(?:の(?:案|ほう"
    r"|方|やつ))?(?:(?:で|に|が|を|かな|だ|や|一択|しか)[ぁ-んー願行進良採用]{0,10})?"
)
_PICK = re.compile(
    rf"{_LEAD_IN}(?:{_NAME} ?)?\(?(?P<which>[a-e1-9]|{'|'.join(_ORDINALS)})\)?{_LEAD_OUT}"
    r"(?:[.,!:;。、]+(?!\d) ?| [—–-]+ | (?=because |since |but |so )|(?<=[ぁ-ん]) |\??$)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Option:
    label: str  # empty for a plain bullet or row
    title: Piece
    details: tuple[Piece, ...]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.title, *self.details

    @property
    def text(self) -> str:
        return " ".join(each.text for each in self.pieces)


def find_options(reply: Sequence[Sentence]) -> list[Option]:
    """The last list of the reply. One with labels is preferred."""
    lines = [list(line) for _, line in groupby(reply, key=lambda sentence: sentence.line)]
    lines = [line for line in lines if line[0].form != "code"]
    return _labelled(lines) or _rows(lines) or _inline(reply) or _headed(lines) or _bullets(lines)


def _labelled(lines: list[list[Sentence]]) -> list[Option]:
    options: list[Option] = []
    for index, (first, *rest) in enumerate(lines):
        if not (marked := _LABEL.match(first.text)):
            continue
        label = unicodedata.normalize("NFKC", marked["named"] or marked["bare"] or marked["circled"]).lower()
        if label in "a1":
            options = []
        for line in lines[index + 1 :]:
            # A heading may stand apart from its paragraph.
            reach = first.paragraph + (first.form == "heading" and not rest)
            if _LABEL.match(line[0].text) or line[0].paragraph > max(reach, rest[-1].paragraph if rest else 0):
                break
            rest += line
        pieces = [Piece(first.text[marked.end() :], first), *(Piece(each.text, each) for each in rest)]
        if pieces := [each for each in pieces if each.text]:
            options.append(Option(label, pieces[0], tuple(pieces[1:])))
    return options if len(options) > 1 else []


def _rows(lines: list[list[Sentence]]) -> list[Option]:
    options: list[Option] = []
    for line in lines:
        cells = [Piece(text, each) for each in line for cell in each.text.split("|") if (text := cell.strip())]
        if line[0].form != "row" or not cells:
            continue
        if not cells[0].text.strip("-: "):
            options = []  # what came before the rule was the header
        elif (marked := _LABEL.match(f"{cells[0].text}.")) and len(cells) > 1:
            label = (marked["named"] or marked["bare"] or "").lower()
            name = Piece(cells[0].text[marked.end() :], cells[0].source)
            title, *details = [name, *cells[1:]] if name.text else cells[1:]
            options.append(Option(label, title, tuple(details)))
        else:
            options.append(Option("", cells[0], tuple(cells[1:])))
    return options if len(options) > 1 else []


def _inline(reply: Sequence[Sentence]) -> list[Option]:
    options = []
    for sentence in reply:
        parts = _INLINE_LABEL.split(sentence.text) if sentence.form == "prose" else []
        for label, words in zip(parts[1::2], parts[2::2], strict=True):
            if title := words.strip().removesuffix(" or").strip(" ,;?、"):
                options.append(Option(label.lower(), Piece(title, sentence), ()))
    return options if len(options) > 1 else []


def _headed(lines: list[list[Sentence]]) -> list[Option]:
    options = [
        Option("", Piece(heading.text, heading), tuple(Piece(each.text, each) for each in body))
        for (heading, *_), body in pairwise(lines)
        if heading.form == "heading" != body[0].form
    ]
    return options if len(options) > 1 else []


def _bullets(lines: list[list[Sentence]]) -> list[Option]:
    items = [line for line in lines if line[0].form == "item"]
    pieces = [
        [Piece(each.text, each) for each in line] for line in items if line[0].paragraph == items[-1][0].paragraph
    ]
    return [Option("", title, tuple(details)) for title, *details in pieces] if len(pieces) > 1 else []


def read_pick(text: str) -> tuple[str, str] | None:
    """The label or ordinal that a reply opens with, and the words after it."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return (pick["which"].lower(), text[pick.end() :]) if (pick := _PICK.match(text[:200])) else None


def find_ordinal(text: str) -> int | None:
    """The place in a list that some word of a reply names."""
    return _ORDINALS[found[0]] if (found := _ORDINAL.search(text.lower())) else None


def _place_of(which: str) -> int:
    return _ORDINALS[which] if which in _ORDINALS else int(which) - 1 if which.isdigit() else ord(which) - ord("a")


def picked(options: Sequence[Option], which: str) -> Option | None:
    labelled = next((option for option in options if option.label == which), None)
    return labelled or (options[_place_of(which)] if options and _place_of(which) < len(options) else None)


def named(options: Sequence[Option], text: str) -> Option | None:
    """The one option whose own words the text uses."""
    said, titles = content_words(text), [content_words(option.title.text) for option in options]
    hits = [len(said & title.difference(*titles[:index], *titles[index + 1 :])) for index, title in enumerate(titles)]
    return options[hits.index(max(hits))] if sum(map(bool, hits)) == 1 else None

"""Secrets that nothing is joined to: a word nearby, or a table's heading, says what they are."""

import re
from typing import Any

from engine.defense.detect.literals import is_generated, is_surely_a_password, keeps, literal_at
from engine.defense.detect.match import Span, text_before
from engine.defense.detect.names import Promise, is_about, name_ending, promise_of
from engine.defense.detect.spelling import randomness

_AFTER, _BEFORE, _SOON = 200, 120, 40
# Mixed case sets a secret apart from the digests and UUIDs that stand near such words too.
_MIXED_RUN = re.compile(rb"(?<![\w+/.:$%\\-])(?=[\w+/-]*?[a-z]\d*[A-Z])[\w+/-]{20,}+=*(?!\.\w)")
_MIXED_WORD = re.compile(rb"""(?<=[\s"'`,:({\[>\x80-\xbf])(?=\w*?[a-z]\d*[A-Z])[A-Za-z0-9]{10,64}+(?![\w/(-]|\.\w)""")
_QUOTED_HEX = re.compile(rb"""(?<=["'`])[0-9a-f]{32,}(?=["'`])""")
_RUNS = bytes(ord("x" if re.match(rb"[\w+/-]", bytes([byte])) else " ") for byte in range(256))
_REST_OF_RUN = re.compile(rb"[\w+/=-]*+")
_RANDOM_BITS = 14  # more than elsewhere, since so little else speaks for it
_MARGIN = rb"(?: *\d+(?:\xe2\x86\x92|\t)|[+#])?+"  # a line's number, diff sign or comment sign
_ALONE = re.compile(
    rb"(?:\n" + _MARGIN + rb"|[ \t\r]|```\w*){1,12}"
    rb"""[>*`"' -]{0,4}([\w+/-]{20,}+=*)[`"']?(?:[ \t\r]*(?:\n|$)|[^\x00-\x7f])"""
)
_INTRODUCES = re.compile("(?:[:：]|(?:below|here)\\.?|(?:以下|次の|下記|これ|こちら).{0,30})\\s*$".encode())
_PUBLIC = re.compile(rb"[a-z]{2,8}_[A-Za-z0-9_]+$|sha\d+-|AAAA|.*[a-z]{3}/.*[a-z]{3}/|.*[a-z]{3}-[a-z]{3,}-")
_PUBLIC_PREFIX = re.compile(rb"(?:pk|pub|public|cs|phc|id|key|msg|req|resp|call|toolu|srvtoolu|sess|session|user)_")
_OWN_NAME = re.compile(rb"""([\w.-]+)["'`]?[ \t]*[:= ][ \t]*["'`]?$""")
_ITS_LABEL = re.compile(rb"_(?i:id|name)\b|(?:I[dD]|Name)\b")  # api_key_id, secretName
_OTHER_THING = re.compile(
    "(?i)public|\\bids?\\b|hash|fingerprint|commit|digest|session |\\bENC\\[|公開|ハッシュ".encode()
)
_ARGUMENT = re.compile(rb"""[(,=] ?b?["']([\w+/-]{12,200}+=*)["']""")
_INDENT = re.compile(_MARGIN + rb"([ \t]*)")
_ENTRY = re.compile(
    _MARGIN + rb"""([ \t]+)(?:- )?(?:["']?([\w.-]{1,60})["']?: )?["']?([!#-&(-+\--~]*+)[^\n]{0,200}+(?:\n|$)"""
)
_HEADING = re.compile(
    rb"[^\w\n]{0,8}((?:[A-Z]\w{1,15} ){0,2})(?:[\x80-\xff]{0,24})"
)  # what stands before its last word
_MOST_ENTRIES = 50
_CELL_BORDER = re.compile(rb"\||\t|,|\xe2\x94\x82")
_CELL_TEXT = re.compile(rb"""[ "`*]*(.*?)[ "`*\r]*""")
_LONGEST_ROW = 1000


def nearby(text: bytes, found: Any) -> list[Span]:
    """A long random value on the line of a word such as "secret", or alone under a line that introduces it."""
    start, end = found.span()
    if _ITS_LABEL.match(text, end):
        return []
    line_start = max(text.rfind(b"\n", max(start - _BEFORE, 0), start) + 1, start - _BEFORE)
    line_end = stop if (stop := text.find(b"\n", end, end + _AFTER)) >= 0 else min(end + _AFTER, len(text))
    if b"x" * 20 not in text[line_start : line_end + _AFTER].translate(_RUNS):
        return []
    spans = [
        run.span() for run in _MIXED_RUN.finditer(text, line_start, line_end) if not _named_otherwise(text, run.start())
    ]
    spans += [run.span() for run in _QUOTED_HEX.finditer(text, end, line_end) if _unexplained(text, end, run)]
    if not _OTHER_THING.search(text, line_start, line_end) and (below := _ALONE.match(text, line_end)):
        ends_paragraph = _MIXED_RUN.fullmatch(below[1]) and not _ALONE.match(text, below.end(1))  # unlike encoded data
        spans += [below.span(1)] if ends_paragraph or _INTRODUCES.search(text, line_start, line_end) else []
    return [
        (first, rest.end())
        for first, last in spans
        if _is_secret(text[first:last]) and (rest := _REST_OF_RUN.match(text, last))
    ]


def _unexplained(text: bytes, start: int, run: re.Match[bytes]) -> bool:
    """Whether nothing but punctuation stands between the word and this run."""
    return not re.search(rb"[A-Za-z]{2}", text[start : run.start()])


def unknown_variable(text: bytes, found: Any) -> Span | None:
    """An environment variable of any name whose value is long and random, unless the name says that it is an id."""
    value = found[2]
    mixed = _MIXED_RUN.fullmatch(value) and value.count(b"/") <= len(value) // 10
    return found.span(2) if mixed and not is_about(found[1].decode()) and _is_secret(value) else None


def prefixed(text: bytes, found: Any) -> Span | None:
    start, end = found.span()
    tail = found[0].rpartition(b"_")[2]
    alone = text[start - 1 : start] not in (b"/", b".", b"-") and not re.match(rb"[-/]|\.\w", text[end : end + 2])
    secret = alone and not _PUBLIC_PREFIX.match(found[0]) and _MIXED_RUN.fullmatch(tail) and _is_secret(tail)
    return (start, end) if secret and not _named_otherwise(text, start) else None


def following(text: bytes, found: Any) -> Span | None:
    """The first random word soon after "password" or a user's name, whatever the syntax between them."""
    start = found.end() - 1
    if text.endswith(b"git", 0, found.start()) and found[0].startswith(b"@"):
        return None  # a repository's address
    line = text[start : start + _SOON + 66].partition(b"\n")[0]
    for word in _MIXED_WORD.finditer(line):
        if word.start() > _SOON or _OTHER_THING.search(line, 0, word.start()):
            break
        if _is_secret(word[0], 10) and not _named_otherwise(line, word.start()):
            return start + word.start(), start + word.end()
    return None


def preceding(text: bytes, found: Any) -> Span | None:
    """The last random word before a remark that calls it a password."""
    end = found.start()
    start = max(text.rfind(b"\n", max(end - _BEFORE, 0), end), end - _BEFORE, 0)
    for word in reversed(list(_MIXED_WORD.finditer(text, start, end))):
        if end - word.end() < _SOON and _is_secret(word[0], 10) and not _named_otherwise(text, word.start()):
            return word.span()
    return None


def random_word(text: bytes, found: Any) -> Span | None:
    return found.span(1) if _is_mixed_secret(found[1]) else None


def in_call(text: bytes, found: Any) -> list[Span]:
    start = found.end() - 1
    line = text[start : start + _AFTER].partition(b"\n")[0]
    return [
        (start + each.start(1), start + each.end(1))
        for each in _ARGUMENT.finditer(line)
        if (_is_mixed_secret(each[1]) or _is_named_key(line, each)) and not _labelled_otherwise(line, each)
    ]


def _labelled_otherwise(line: bytes, argument: re.Match[bytes]) -> bool:
    """An argument before this one, as in `Credentials(id, "…")`, is no label."""
    return not argument[0].startswith(b",") and _named_otherwise(line, argument.start(1))


def _is_named_key(line: bytes, argument: re.Match[bytes]) -> bool:
    return line.endswith(b"key", 0, argument.start()) and _is_secret(argument[1])


def below(text: bytes, found: Any) -> Span | None:
    """Alone under a line that ends with a secret's name. A digest stands like that too, so that takes a heading or a
    command."""
    lead, name = name_ending(text, *found.span(1)) if found[1].isascii() else (b"", "secret")
    line = text[max(found.start() - _BEFORE, 0) : found.start()].rpartition(b"\n")[2]
    heading = _HEADING.fullmatch(line)
    promise = promise_of(f"{heading[1].decode()} {name}" if heading else name)
    if promise < Promise.TOKEN or lead.endswith(b"</") or _OTHER_THING.search(line):
        return None
    value = found[2]
    if re.search(rb"=[^=]|^[a-z]+\.|^-", value):
        return None
    chosen = heading and found[1].lower().startswith((b"pass", "パスワード".encode())) and is_surely_a_password(value)
    believed = chosen or _is_mixed_secret(value) or ((heading or b"$ " in line) and _is_secret(value))
    return found.span(2) if believed else None


def section(text: bytes, found: Any) -> list[Span]:
    """The long random values under a heading such as `tokens:`, or a Kubernetes Secret's `data:`."""
    line = text[max(found.start() - _BEFORE, 0) : found.start()].rpartition(b"\n")[2]
    indent = _INDENT.match(line)
    depth, position, spans = len(indent[1]) if indent else 0, found.end(), []
    for _ in range(_MOST_ENTRIES):
        if not (entry := _ENTRY.match(text, position)) or len(entry[1]) <= depth or not entry[3].strip(b"{["):
            break
        named_otherwise = is_about((entry[2] or b"").decode()) and not found[0].lower().rstrip().endswith(b"data:")
        if _is_secret(entry[3]) and not entry[3].startswith(b"0x") and not named_otherwise:
            spans.append(entry.span(3))
        position = entry.end()
    return spans


def _is_mixed_secret(value: bytes) -> bool:
    return value not in (value.lower(), value.upper()) and _is_secret(value, 10)


def _is_secret(value: bytes, shortest: int = 20) -> bool:
    random = randomness(value) > _RANDOM_BITS or re.fullmatch(rb"[0-9a-f-]+", value)
    return bool(random) and is_generated(value, shortest) and not _PUBLIC.match(value)


def _named_otherwise(text: bytes, start: int) -> bool:
    """As in `client_id=…&client_secret=…`, or `public key …`."""
    before = text_before(text, start, 40)
    name = _OWN_NAME.search(before)
    return bool(name and is_about(name[1].decode())) or bool(_OTHER_THING.search(before[-24:]))


def column(text: bytes, found: Any) -> list[Span]:
    """The cells under a heading such as "Password", in Markdown, CSV or a database's output."""
    start = text.rfind(b"\n", max(found.start() - _LONGEST_ROW, 0), found.start()) + 1
    border = _CELL_BORDER.search(found[0])
    if not border or found.start() - start > _LONGEST_ROW:
        return []
    headings, position = _row(text, start, border[0])
    index = next((index for index, (_, last) in enumerate(headings) if last >= found.end(1)), None)
    if index is None or not all(re.fullmatch(rb"[\w .\x80-\xff-]{0,40}", text[slice(*cell)]) for cell in headings[1:]):
        return []
    heading = text[slice(*headings[index])]
    promise = promise_of(heading.decode()) if heading.isascii() else Promise.SECRET
    spans = []
    while promise > Promise.MAYBE and position < len(text):
        cells, next_row = _row(text, position, border[0])
        if len(cells) == len(headings):
            literal = literal_at(text[slice(*cells[index])], 0)
            if literal and keeps(promise, literal, plain=False):
                spans.append((cells[index][0] + literal.span[0], cells[index][0] + literal.span[1]))
            elif found.re.search(text[position:next_row] + b"\n"):
                break  # another heading, which is read in its turn
        elif text[position:next_row].strip(b"-+=| \r\n") or next_row - position < 3:
            break
        position = next_row
    return spans


def _row(text: bytes, start: int, border: bytes) -> tuple[list[Span], int]:
    """Its cells' spans, and where the next row starts."""
    line = text[start : start + _LONGEST_ROW].partition(b"\n")[0]
    cells, position = [], start
    for cell in line.split(border):
        if inner := _CELL_TEXT.fullmatch(cell):
            cells.append((position + inner.start(1), position + inner.end(1)))
        position += len(cell) + len(border)
    return cells, start + len(line) + 1

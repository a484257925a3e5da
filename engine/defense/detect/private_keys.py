"""A private key's extent, whether it is whole, cut short, escaped or printed with line numbers."""

import re
from typing import Any

from engine.defense.detect.match import Span, text_before
from engine.defense.detect.randomness import is_placeholder, looks_random

RULE = "private_key_pem"
# What stands between two lines: breaks, escaped or not, quotes, diff and comment signs, and line numbers.
_GAP = (
    rb"""(?:\\++[nrt]|%0[AD]|&\#1[03];|[\s"'`,>\#*|\\;.-]|\+(?=[\s"'])|//(?=\s)|\xe2\x86\x92"""
    rb"""|\d{1,6}(?=\xe2\x86\x92|[\t :|-]|\\+t):?|[\w./-]{1,80}[-:]\d{1,6}[-:]){0,60}?"""
)
_HEADER = rb"(?:Proc-Type|DEK-Info|Version|Comment|Charset):[^\n\\]{0,100}"
_NEXT = re.compile(
    _GAP
    + rb"(?:(?P<end>-{4,5} ?END [A-Z0-9 ]{0,30}KEY(?: BLOCK)? ?-{4,5}|-----END OpenVPN[ \w]+-----)|"
    + _HEADER
    + rb"|(?P<line>[A-Za-z0-9+/=]{16,}+)"
    rb"(?![-.:]\w{0,4}[-:])|(?P<last>[A-Za-z0-9+/=]{1,15}+)(?=(?:\s|\\+[nr]){1,4}=\w{4}\W|" + _GAP + rb"-{4,5} ?END))"
)
_CUT_LINE = re.compile(rb"(?:\r?\n|\\+n)[A-Za-z0-9+/=]{4,15}(?=$|\.\.\.|\xe2\x80\xa6)")
_LINE = re.compile(rb"(?:\\+[nrt])*\+?([A-Za-z0-9+/]{24,}+)")
_ANY_LINE = re.compile(rb"(?<!\\)[A-Za-z0-9+/=]{40,}+")
_LONGEST_KEY, _LONGEST_GAP, _WIDEST_MARGIN = 16384, 64, 100
_OPENING = 300
_OPENSSH_PREAMBLE = b"b3BlbnNzaC1rZXk"


def key_block(text: bytes, found: Any) -> Span | None:
    return _key_from(text, found.start(), found.end())


def key_body(text: bytes, found: Any) -> Span | None:
    start = found.start()
    # The opening is judged first, or a long run of false starts would be read once for each.
    if b"BEGIN " in text_before(text, start, _OPENING) or not _key_from(text[start : start + _OPENING], 0, 0):
        return None
    return _key_from(text, start, start)


def _key_from(text: bytes, start: int, end: int) -> Span | None:
    real = False
    # A log puts a time or a service's name, of one width, before every line.
    margin = text[max(start - _WIDEST_MARGIN, 0) : start].rpartition(b"\n")[2]
    margin = re.split(rb"[^\x00-\x7f]", margin)[-1]
    logged = re.compile(rb"\r?\n[^\n]{%d} " % (len(margin) - 1)) if margin.endswith(b" ") else None
    while part := _NEXT.match(text, end) or (
        logged and (skipped := logged.match(text, end)) and _NEXT.match(text, skipped.end())
    ):
        end = part.end()
        if part["end"]:
            break
        real = real or bool(part["line"] and looks_random(part["line"], 24) and not is_placeholder(part["line"][:64]))
    else:
        if cut := _CUT_LINE.match(text, end):
            end = cut.end()
    return (start, end) if real else None


def key_ending(text: bytes, found: Any) -> Span | None:
    """The lines above an END line, for output that lost the key's beginning."""
    reach = max(found.start() - _LONGEST_KEY, 0)
    reach = max(reach, text.rfind(b"-----", reach, found.start()))
    lines, start = list(_ANY_LINE.finditer(text, reach, found.start())), found.start()
    body = b""
    while lines and start - lines[-1].end() < _LONGEST_GAP:
        line = lines.pop()
        start, body = line.start(), line[0] + body
    return (start, found.end()) if looks_random(body, 40) and not is_placeholder(body[:64]) else None


def key_lines(block: bytes) -> list[bytes]:
    """The lines that set this key apart from others."""
    lines = [line.lstrip(b"+") for line in _LINE.findall(block)]
    return [line for line in lines if not line.startswith(_OPENSSH_PREAMBLE) or len(line) > 80] or lines

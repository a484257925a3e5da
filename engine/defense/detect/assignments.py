"""Secrets that are given to a name, in code, configuration or a command."""

import re
from typing import Any

from engine.defense.detect.literals import Literal, is_generated, is_made_up, keeps, literal_at, whole
from engine.defense.detect.match import Span, value_span
from engine.defense.detect.names import NAME_BYTES, Promise, name_ending, promise_of

_READS = re.compile("(?i)get|is|has|check|split|parse|find|read|load|pass(?!w|phrase)")
_LINE_START = re.compile(rb"(?:^|\n|\xe2\x86\x92|[^\x00-\x7f])[ \t\d+-]*(?:export )?$")
_WORD = re.compile(rb"[A-Za-z][a-z]{0,10}[.,:;)]?(?:\s|$)|\W{1,3}(?:\s|$)")
_LINE_END = re.compile(rb"[ \t]*(?:\r?\n|$|#|[^\x00-\x7f])")
_IDENTIFIER = re.compile(rb"[A-Za-z_][\w.]*")
_ID_OR_DIGEST = re.compile(rb"[0-9a-fA-F-]+|[a-z]{2,8}_[A-Za-z0-9]+|.*[/:.].*[/:.].*|(?:\w+-){2,}[0-9a-f]{8,}")
_ROUND = re.compile(rb"(?i)\b(?:first|second|third|final|last|next|one|single|each|render|\d\w\w) $")
_NEXT_SETTING = re.compile(rb"[\w/]\?$|=[^\s(){}]*[;&]$")  # of a query or a connection string
# What follows most names in source code. It is passed over first, for speed.
_PLAINLY_CODE = re.compile(rb"[A-Za-z_]{0,3}(?:\s|$)|[&*]?(?:[A-Z]?[a-z_]{2,}+\.?){1,6}(?:[(\[{)]|,\s)")
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token) +")


def named(text: bytes, found: Any) -> Span | None:
    """A literal given to a name that promises a secret."""
    if _PLAINLY_CODE.match(text, found.end()):
        return None
    start, end = found.span(1)
    lead, name = name_ending(text, start, end)
    if not (promise := promise_of(name)) or not (literal := literal_at(text, found.end())):
        return None
    if literal.quoted and (scheme := _SCHEME.match(literal.value)):
        literal = Literal((literal.span[0] + scheme.end(), literal.span[1]), literal.value[scheme.end() :], True)
    link = text[end : found.end()]
    if _means_otherwise(text, lead, name, link, literal):
        return None
    if lead.endswith((b"?", b"&")) and link == b"=":
        literal = _up_to(literal, b"&")
        promise = max(promise, Promise.TOKEN)
    elif lead.endswith(b"${"):
        literal = _up_to(literal, b"}")
    if promise == Promise.MAYBE and not name.isupper() and _ID_OR_DIGEST.fullmatch(literal.value):
        hexadecimal = literal.value.isalnum() and name.lower() != "key" and name.lower().endswith("key")
        if not hexadecimal:
            return None
    alone = bool(_LINE_START.search(lead) and _LINE_END.match(text, literal.span[1]))
    plain = (
        link.isspace()
        or (link == b"=" and (name.isupper() or name.startswith("-") or _NEXT_SETTING.search(lead)))
        or link.startswith(b">")
        or b"value" in link.lower()
        or (alone and link in (b"=", b": ") and not (b"_" in literal.value and _IDENTIFIER.fullmatch(literal.value)))
    )
    return whole(text, literal) if keeps(promise, literal, bool(plain)) else None


def _means_otherwise(text: bytes, lead: bytes, name: str, link: bytes, literal: Literal) -> bool:
    """The same signs that give a name a value also write placeholders, paths, pipes and attributes."""
    if link == b"(":
        return bool(_READS.match(name.rpartition(".")[2]))
    if link == b">":
        return not (text.startswith((b"</", b"]]>"), literal.span[1]) or is_generated(literal.value, 16))
    if link.strip() == b"|":
        return not lead.rstrip(b" *`").endswith(b"|")
    if lead.rstrip(b"\"' ").endswith(b"?") and link.strip(b"\"' ") == b":":
        return True  # the two arms of a conditional
    if link == b":":
        return lead.endswith((b":", b"/")) or (not literal.quoted and lead.endswith((b"{", b",")))
    if link.strip(b"\"'`]) \t").startswith((b"==", b"!=", b"||", b"??")):
        return not literal.quoted
    return (name, link, literal.quoted) == ("key", b"=", True) or bool(name == "pass" and _ROUND.search(lead))


def named_value(text: bytes, found: Any) -> Span | None:
    """As `named`, where the pattern has already marked the value's ends."""
    return _if_promised(text, found, name_ending(text, *found.span(1))[1])


def into_file(text: bytes, found: Any) -> Span | None:
    """A literal written to a file whose name promises a secret."""
    return _if_promised(text, found, found[2].decode().rpartition("/")[2].removesuffix(".txt"))


def _if_promised(text: bytes, found: Any, name: str) -> Span | None:
    start, end = span = value_span(found)
    return span if keeps(promise_of(name), Literal(span, text[start:end], False), plain=False) else None


def argument(text: bytes, found: Any) -> Span | None:
    """As `named`, in a call. A list of names has the same look, so words are not believed."""
    if text[found.end() : found.end() + 1] not in (b'"', b"'") or not (span := named(text, found)):
        return None
    value = text[span[0] : span[1]]
    return span if is_generated(value, 10) or (is_made_up(value) and b"_" not in value) else None


def spaced(text: bytes, found: Any) -> Span | None:
    """As `named`, with only a space between. Ordinary words stand like that too, so the name must look like code."""
    start, end = found.span(1)
    name = text[start:end]
    like_code = text[start - 1 : start] not in b" \n" or name.isupper() or b"_" in name or name[:4].lower() == b"pass"
    if not like_code or _WORD.match(text, found.end()) or not (span := named(text, found)):
        return None
    value = text[span[0] : span[1]]
    flag = text[max(start - 30, 0) : start].rstrip(NAME_BYTES[:-1]).endswith(b"--")
    believed = is_generated(value, 12) or (is_made_up(value) and (flag or re.search(rb"\d", value)))
    return span if believed and not re.search(rb"^[(\[{<.]|^[\w-]+=[^=]", value) else None


def _up_to(literal: Literal, stop: bytes) -> Literal:
    value = literal.value.partition(stop)[0]
    return Literal((literal.span[0], literal.span[0] + len(value)), value, literal.quoted)

"""The second look that a rule takes at what its pattern found. Each gives the secrets' spans, if any."""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from engine.defense.detect.literals import Literal, is_generated, is_made_up, is_stand_in, keeps, literal_at, whole
from engine.defense.detect.match import SEPARATOR, Span, text_before
from engine.defense.detect.names import NAME_BYTES, Promise, name_ending, promise_of
from engine.defense.detect.private_keys import key_block, key_body, key_ending
from engine.defense.detect.prose import told_after, told_before, told_of_name
from engine.defense.detect.randomness import is_placeholder, looks_random, public_lead
from engine.defense.detect.surroundings import (
    below,
    column,
    following,
    in_call,
    nearby,
    preceding,
    prefixed,
    random_word,
    section,
    unknown_variable,
)

Check = Callable[[bytes, Any], Span | list[Span] | None]

_IN_DIGEST = re.compile(rb"(?:sha(?:1|256|384|512)[=:-]|h1:)[\w+/-]*$")
_READS = re.compile("(?i)get|is|has|check|split|parse|find|read|load|pass(?!w|phrase)")
_BLOB = re.compile(rb"[A-Za-z0-9+/]{24}")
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
_DEFAULT_PASSWORD = re.compile(
    rb"(?i)(?:(?:my|the|db|user|proxy|a)[-_]?)?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api)?[-_]?key|p)\d?"
    rb"|x-oauth-basic|(?-i:[A-Z]+(?:_[A-Z]+)+)|\d{1,5}|.{1,3}"
)
_LOCAL = re.compile(rb"@(?:localhost|127\.0\.0\.1|host(?:name)?\b|[\w.]*example\.)")
_CARD_WORDS = re.compile(
    rb"(?i)card|visa|master|amex|jcb|\bcc|\bpan\b|pay|\bexp(?:ir|\b|_)|cv[vc]|(?<!/)\b[01]\d/\d\d\b(?!/)|"
    + "カード|クレカ|決済|有効期限".encode()
)
_CARD_START = re.compile(r"4\d{15}|4\d{18}|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[0689]\d{12}")
_NUMBER_GOES_ON = re.compile(rb"\w|-\w|\.\d|;? [\dA-F]{4,5}\b")
_NUMBER_BEGAN = re.compile(rb"(?:(?<!\\)[A-Za-z_]|\d[-.]?|\b[\dA-F]{4,5};? )$")


@lru_cache(maxsize=512)
def _value_group(pattern: Any) -> int:
    return int(pattern.groupindex.get(b"value", 0))


def _value(found: Any) -> Span:
    start, end = found.span(_value_group(found.re))
    return start, end


def anything(text: bytes, found: Any) -> Span | None:
    start, end = _value(found)
    return (start, end) if start < end else None


def token(text: bytes, found: Any) -> Span | None:
    """A vendor's format, unless it is a placeholder, a run of words, or chance inside encoded data."""
    start, end = _value(found)
    value = text[start:end]
    in_blob = value.isalnum() and (_BLOB.fullmatch(text, max(start - 24, 0), start) or _BLOB.match(text, end))
    if in_blob or is_placeholder(value) or _IN_DIGEST.search(text[max(start - 90, 0) : start]):
        return None
    tail = value[public_lead(value) :]
    return (start, end) if looks_random(tail) or looks_random(value) or looks_random(value[-16:]) else None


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
    start, end = span = _value(found)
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


def password(text: bytes, found: Any) -> Span | None:
    """The literal after the pattern, which has already shown that a password goes there."""
    literal = literal_at(text, found.end())
    if (
        not literal
        or _DEFAULT_PASSWORD.fullmatch(literal.value)
        or re.fullmatch(rb"[\d:.]{1,21}(?<=:\d{4})|\d+:\d+", literal.value)
    ):
        return None
    return whole(text, literal) if keeps(Promise.PASSWORD, literal, plain=True) else None


def generated(text: bytes, found: Any) -> Span | None:
    start, end = _value(found)
    return (start, end) if is_generated(text[start:end], 12) else None


def url_password(text: bytes, found: Any) -> Span | None:
    start, end = _value(found)
    value = text[start:end]
    if is_stand_in(value) or _DEFAULT_PASSWORD.fullmatch(value) or re.match(rb"\d{2,5}[/?]|//|:|[a-z]+\d*/$", value):
        return None
    if value.isalpha() and not looks_random(value) and (_LOCAL.match(text, end) or b"pass" in value.lower()):
        return None
    return start, end


def basic_credentials(text: bytes, found: Any) -> Span | None:
    from base64 import b64decode

    start, end = _value(found)
    try:
        pair = b64decode(text[start:end] + b"==")
    except ValueError:
        pair = b""
    if re.fullmatch(rb"[ -~]*:[ -~]*", pair):
        return None if _DEFAULT_PASSWORD.fullmatch(pair.partition(b":")[2] or pair) else (start, end)
    return generated(text, found)


def _digits(text: bytes, span: Span) -> str:
    """Empty when the number is part of something longer."""
    if _NUMBER_GOES_ON.match(text, span[1]) or _NUMBER_BEGAN.search(text[max(span[0] - 8, 0) : span[0]]):
        return ""
    return "".join(filter(str.isdigit, unicodedata.normalize("NFKC", text[span[0] : span[1]].decode())))


def card(text: bytes, found: Any) -> Span | None:
    start, end = span = _value(found)
    digits = _digits(text, span)
    if not _CARD_START.fullmatch(digits) or digits == digits[:2] * 8:
        return None
    # One long number in ten passes the check by chance, so an ungrouped one needs a word that says what it is.
    number = text[start:end]
    around = text_before(text, start, 60) + number + text[end : end + 30].partition(SEPARATOR)[0]
    if number.isdigit() and not _CARD_WORDS.search(around) and around.strip() != number:
        return None
    from stdnum import luhn

    return span if luhn.is_valid(digits) else None


def ssn(text: bytes, found: Any) -> Span | None:
    from stdnum.us import ssn as number

    span = _value(found)
    digits = _digits(text, span)
    return span if digits != "123456789" and number.is_valid(digits) else None


def my_number(text: bytes, found: Any) -> Span | None:
    from stdnum.jp import in_

    span = _value(found)
    return span if in_.is_valid(_digits(text, span)) else None


CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        anything,
        token,
        named,
        argument,
        spaced,
        password,
        generated,
        url_password,
        basic_credentials,
        card,
        ssn,
        my_number,
        key_block,
        key_ending,
        nearby,
        following,
        prefixed,
        unknown_variable,
        column,
        told_after,
        told_before,
        told_of_name,
        named_value,
        into_file,
        key_body,
        below,
        in_call,
        preceding,
        random_word,
        section,
    )
}

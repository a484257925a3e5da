"""The second look that a rule takes at what its pattern found. Each gives the secrets' spans, if any."""

import re
from collections.abc import Callable
from typing import Any

from engine.defense.detect.assignments import argument, into_file, named, named_value, spaced
from engine.defense.detect.literals import is_generated, is_made_up, is_stand_in, keeps, literal_at, whole
from engine.defense.detect.match import Span, value_span
from engine.defense.detect.names import Promise
from engine.defense.detect.numbers import card, my_number, ssn
from engine.defense.detect.private_keys import key_block, key_body, key_ending
from engine.defense.detect.prose import after_account, told_after, told_before, told_of_name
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
_BLOB = re.compile(rb"[A-Za-z0-9+/]{24}")
_DEFAULT_PASSWORD = re.compile(
    rb"(?i)(?:(?:my|the|db|user|proxy|a)[-_]?)?(?:pass(?:word|wd|phrase)?|pwd?|secret|token|(?:api)?[-_]?key|p)\d?"
    rb"|x-oauth-basic|(?-i:[A-Z]+(?:_[A-Z]+)+)|\d{1,5}|.{1,3}"
)
_LOCAL = re.compile(rb"@(?:localhost|127\.0\.0\.1|host(?:name)?\b|[\w.]*example\.)")


def anything(text: bytes, found: Any) -> Span | None:
    start, end = value_span(found)
    return (start, end) if start < end else None


def token(text: bytes, found: Any) -> Span | None:
    """A vendor's format, unless it is a placeholder, a run of words, or chance inside encoded data."""
    start, end = value_span(found)
    value = text[start:end]
    in_blob = value.isalnum() and (_BLOB.fullmatch(text, max(start - 24, 0), start) or _BLOB.match(text, end))
    if in_blob or is_placeholder(value) or _IN_DIGEST.search(text[max(start - 90, 0) : start]):
        return None
    tail = value[public_lead(value) :]
    return (start, end) if looks_random(tail) or looks_random(value) or looks_random(value[-16:]) else None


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


def typed_in(text: bytes, found: Any) -> Span | None:
    """As `password`, in code, where only a quoted literal can be one."""
    literal = literal_at(text, found.end())
    believed = literal and literal.quoted and (is_made_up(literal.value) or is_generated(literal.value, 8))
    return password(text, found) if believed else None


def generated(text: bytes, found: Any) -> Span | None:
    start, end = value_span(found)
    return (start, end) if is_generated(text[start:end], 12) else None


def url_password(text: bytes, found: Any) -> Span | None:
    start, end = value_span(found)
    value = text[start:end]
    if is_stand_in(value) or _DEFAULT_PASSWORD.fullmatch(value) or re.match(rb"\d{2,5}[/?]|//|:|[a-z]+\d*/$", value):
        return None
    if value.isalpha() and not looks_random(value) and (_LOCAL.match(text, end) or b"pass" in value.lower()):
        return None
    return start, end


def basic_credentials(text: bytes, found: Any) -> Span | None:
    from base64 import b64decode

    start, end = value_span(found)
    try:
        pair = b64decode(text[start:end] + b"==")
    except ValueError:
        pair = b""
    if re.fullmatch(rb"[ -~]*:[ -~]*", pair):
        return None if _DEFAULT_PASSWORD.fullmatch(pair.partition(b":")[2] or pair) else (start, end)
    return generated(text, found)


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
        after_account,
        typed_in,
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

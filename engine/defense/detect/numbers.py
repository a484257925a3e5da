"""Numbers that identify a person, confirmed by their check digits."""

import re
import unicodedata
from typing import Any

from engine.defense.detect.match import SEPARATOR, Span, text_before, value_span

_CARD_WORDS = re.compile(
    rb"(?i)card|visa|master|amex|jcb|\bcc|\bpan\b|pay|\bexp(?:ir|\b|_)|cv[vc]|(?<!/)\b[01]\d/\d\d\b(?!/)|"
    + "カード|クレカ|決済|有効期限".encode()
)
_CARD_START = re.compile(r"4\d{15}|4\d{18}|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[0689]\d{12}")
_NUMBER_GOES_ON = re.compile(rb"\w|-\w|\.\d|;? [\dA-F]{4,5}\b")
_NUMBER_BEGAN = re.compile(rb"(?:(?<!\\)[A-Za-z_]|\d[-.]?|\b[\dA-F]{4,5};? )$")


def _digits(text: bytes, span: Span) -> str:
    """Empty when the number is part of something longer."""
    if _NUMBER_GOES_ON.match(text, span[1]) or _NUMBER_BEGAN.search(text[max(span[0] - 8, 0) : span[0]]):
        return ""
    return "".join(filter(str.isdigit, unicodedata.normalize("NFKC", text[span[0] : span[1]].decode())))


def card(text: bytes, found: Any) -> Span | None:
    start, end = span = value_span(found)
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

    span = value_span(found)
    digits = _digits(text, span)
    return span if digits != "123456789" and number.is_valid(digits) else None


def my_number(text: bytes, found: Any) -> Span | None:
    from stdnum.jp import in_

    span = value_span(found)
    return span if in_.is_valid(_digits(text, span)) else None

"""Secrets told in a sentence, in English or Japanese."""

import re
from typing import Any

from engine.defense.detect.literals import (
    Literal,
    is_expression,
    is_generated,
    is_made_up,
    is_surely_a_password,
    is_term,
    keeps,
    literal_at,
    trimmed,
    whole,
)
from engine.defense.detect.match import Span
from engine.defense.detect.names import Promise, name_ending, promise_of

_REACH, _OPENING = 130, 24
_CHOSEN = re.compile("(?i)pass|pw|pin|cred|login|ＰＷ|パス|ﾊﾟｽ|暗証|合言葉|認証情報|ログイン".encode())
_NUMERIC = re.compile("(?i)pin|passcode|passw|暗証|パスコード|パスワード".encode())
_UNUSUAL = re.compile(
    rb"[A-Za-z][0-9!#$%@]|[0-9][A-Za-z]|[a-z][A-Z]|\d{4}|[\"'`]\w|\xe3\x80\x8c|[a-z]{14}|[a-z]-[a-z]+-"
)
_SENTENCE_END = re.compile(r"[.?!] |(?<![:\x9a])\n|。|[(=\[{]\S|; ".encode())
_WORD = re.compile("「|『|“|[!-~]+".encode())
_LINK = re.compile(
    r"""(?ix) (?:
        (?:\ (?:for|of|on|to|in|at)(?:\ [\w'@.-]+){1,5})?
            (?:\ (?:is|was|are|to|(?:should|will|must)\ be)|'s|(?:\ here)?:|\ -|\ —)
            (?:\ (?:now|still|just|currently|always|actually|(?:been\ )?(?:set|changed|reset)\ to))* :?
        | ,?(?:\ and|\ but)?\ the\ (?:new|current)\ (?:one|value)\ is:?
        | ,?\ and\ (?:set|changed|reset)\ it\ to
        | \ has\ been\ (?:set|changed|reset)\ to
        | \ ? (?:は|が|を|も|：|:|＝|=|→|】|」|）) (?:、|今は|現在|仮で|とりあえず)*
        | 　 | \ ?(?:->|=>|（|\()
    ) (?:\s|　)*""".encode()
)
_DIGEST = re.compile(rb"(?:[0-9a-f]{7,12}|[0-9a-f]{40}|[0-9a-f]{64}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_LABELLED_DIGEST = re.compile(rb"\W?(?:[\w.]+-){2,}[0-9a-f]{16,}")
_OTHER_THING = re.compile(
    r"(?i)\b(?:public|commit|sha|hash|id|ids|fingerprint|digest|checksum|request|branch|file|version|named?|trace|build"
    r"|session|ticket|revision|pr|etag|uuid)\b|コミット|ハッシュ|ブランチ|ファイル".encode()
)
_NOT_A_SECRET = re.compile(
    r"(?i)(?:public|cache|primary|foreign|sort|partition|idempotency|object|host|page|gpg|ssh|publishable|site"
    r"|socket|continuation|公開|キャッシュ|主|外部|ソート|冪等|冪等性|ホット|ページ)[ _-]?$"
    r"|cache\b[^.\n]{0,20}$".encode()
)
_STRUCTURED = re.compile(
    rb"[=(\[{<|]|://|/.*[/.]|^[#@/.-]|[a-z]{3}[._/:][a-z]{3}|^[a-z]{2,8}_[A-Za-z0-9]+$|\w@\w+\.[a-z]"
)
_JARGON = re.compile(rb"[A-Za-z]{1,3}\d[a-z]?-[a-z]{4,}")  # EC2-managed, k8s-native
_ACCOUNT = re.compile(
    r"(?![a-z]+[A-Z]\w*\d|[A-Z][a-z]+\d)[\w.@-]{2,40}(?: ?/ ?|:|／)".encode()
)  # not iOS17 or Chrome120
_LAST_WORD = re.compile(r"""([!#-&(-_a-~]{6,200})(?:["'`]|」)? ?$""".encode())


def told_after(text: bytes, found: Any) -> Span | None:
    """`the admin password is …`, `トークンは…です`"""
    keyword, start = found.group(1), found.end(1)
    window = text[start : start + _REACH]
    if stop := _SENTENCE_END.search(window):
        window = window[: stop.end()]
    if not _UNUSUAL.search(window) or _NOT_A_SECRET.search(text[max(found.start() - 30, 0) : found.start()]):
        return None
    chosen = bool(_CHOSEN.match(keyword))
    for count, word in enumerate(_WORD.finditer(window)):
        gap = window[: word.start()]
        if count > 9 or _OTHER_THING.search(gap):
            break
        if not (literal := literal_at(text, start + word.start())):
            continue
        linked = bool(_LINK.fullmatch(gap))
        if (chosen and keyword[:1].lower() in b"cl") or keyword.startswith(("認証".encode(), "ログイン".encode())):
            if not (account := _ACCOUNT.match(text, literal.span[0])) or not (
                literal := literal_at(text, account.end())
            ):
                continue
            if (
                b"/" not in literal.value
                and (is_made_up(literal.value) or is_generated(literal.value, 10))
                and not is_expression(literal)
            ):
                return literal.span
        elif _believed(keyword, literal, chosen, linked, adjacent=gap.strip() == b""):
            return whole(text, literal)
    return None


def told_of_name(text: bytes, found: Any) -> Span | None:
    """`set GH_TOKEN to …`, `DB_PASSWORDは…です`: a name from code, in a sentence."""
    if not _UNUSUAL.search(text, found.end(), found.end() + _OPENING):
        return None
    name = name_ending(text, *found.span(1))[1]
    if not (promise := promise_of(name)) or not (literal := literal_at(text, found.end())):
        return None
    if name.isalpha() and (name.islower() or name.istitle()) and name.lower() != "pass":
        return None  # a plain word, which `told_after` reads with more care
    if promise == Promise.MAYBE and not name.isupper():
        return None
    chosen = promise >= Promise.SECRET
    believed = _believed(name.encode(), literal, chosen, linked=True, adjacent=False)
    # In `rename X to Y`, the second is a name too.
    if believed and not is_generated(literal.value, 8) and promise_of(literal.value.decode(errors="replace")):
        return None
    return whole(text, literal) if believed else None


def told_before(text: bytes, found: Any) -> Span | None:
    """`use … as the password`, `…をパスワードにします`"""
    start = max(found.start() - 210, 0)
    if not (word := _LAST_WORD.search(text[start : found.start()])):
        return None
    value = trimmed(word[1])
    span = start + word.start(), start + word.start() + len(value)
    keyword = found.group(1)
    literal = Literal(span, value, False)
    return span if _believed(keyword, literal, bool(_CHOSEN.match(keyword)), True, False) else None


def after_account(text: bytes, found: Any) -> Span | None:
    """`qa@shop.io / …`, `Basic認証は user:…`"""
    literal = literal_at(text, found.end())
    return literal.span if literal and is_surely_a_password(literal.value) else None


def _believed(keyword: bytes, literal: Literal, chosen: bool, linked: bool, adjacent: bool) -> bool:
    value = literal.value
    if is_expression(literal, plain=chosen and linked) or value.startswith(b":") or _JARGON.fullmatch(value):
        return False
    if value.isdigit() and len(value) < 20:
        shortest = 6 if keyword.lower().startswith((b"passw", "パスワード".encode())) else 4
        return bool(_NUMERIC.match(keyword)) and linked and len(value) >= shortest
    if keyword.lower() == b"pin" or is_term(value):
        return False
    if chosen and linked:
        if literal.quoted and re.fullmatch(rb"[a-z]+(?:[ -][a-z]+){3,}", value):
            return keeps(Promise.PASSWORD, literal, plain=True)
        return (is_generated(value, 8) and keeps(Promise.PASSWORD, literal, False)) or (
            is_made_up(value) and b"_" not in value
        )
    if not chosen and _LABELLED_DIGEST.fullmatch(value):
        return False
    if linked or adjacent:
        if chosen and is_made_up(value) and not _STRUCTURED.search(value) and re.search(rb"^[^_]*\d[^_]*$", value):
            return len(value) > 6
        return is_generated(value, 10 if chosen else 16) and not re.search(rb"[(\[{<]|[a-z]{3}/[a-z]{3}|=[^=]", value)
    if _DIGEST.fullmatch(value) or _STRUCTURED.search(value.rstrip(b"=")):
        return False
    return is_generated(value, 10 if chosen else 20)

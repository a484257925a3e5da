"""Reads the value that starts at some position, and judges whether it is a literal secret."""

import re
from typing import NamedTuple

from engine.defense.detect.match import Span
from engine.defense.detect.names import Promise
from engine.defense.detect.randomness import is_placeholder, looks_random, public_lead
from engine.defense.detect.spelling import randomness

_QUOTED = re.compile(
    rb'''(?:[bru@]|\$(?='))?(?:"""([^"\n]{1,4096})"""|"((?:[^"\\\n]|\\.){1,4096}+)"|'((?:[^'\n]|''){1,4096}+)'(?![a-z])'''
    + r"|`([^`\n]{1,4096}+)`|(?:「|『|“|‘)([^\n]{1,300}?)(?:」|』|”|’)|\*\*`?([^\s*`]{1,300})`?\*\*".encode()
    + rb"|<!\[CDATA\[([^\n]{1,300}?)\]\]>|%?q[{(]([^\s})]{1,300})[})])"
)
_BARE = re.compile(rb"""["'`]?((?:[!#-&(-\[\]-_a-~]|\\(?![nrt"'u\s])){1,256}+)""")
_REST = re.compile(rb"[\w+/=.~-]*+")
_NEXT_FIELD = re.compile(rb"[&;,][A-Za-z_][\w.-]{0,30}(?:[=:]|$(?<=[a-z]{4}))|&amp;|</|/>|;$")
_REFERENCE = re.compile(
    rb"""\$(?:[{(]|[A-Z_][A-Z0-9_]*$|[a-z_]+(?:[A-Z][a-z]+)*(?:$|[-\[.:/])|\d$|[A-Z]+_)|[#%]\{|\{\{|<%|%\(?\w*\)?[sdvqr]$|%\w+%$
    |<[^>]*>$|<[a-z_-]+$|\{[\w.\[\]'"()!: -]*\}|\[[\w :-]*\]$|__\w+__$|[@:!*&][a-z_]+(?:[A-Z][a-z]+)*$|!(?:Ref|Sub|Get)
    |(?:~|\.\.?|[A-Z]:)[/\\]|/(?:[a-z._-]+|Users|Library)(?:/|$)|[a-z][a-z0-9+]*://|(?:arn|env|vault|file|os\.environ)[:/]|ENC[\[(]
    |\$(?:2[abxy]|argon2\w*|[156y]|apr1|scrypt|pbkdf2[\w-]*)\$|(?:pbkdf2_)?sha\d+[-:$]|--?[a-z-]+$|pk_(?:live|test)_
    |0x[0-9a-fA-F]{40}$|[a-z]{3,}/\S*/[a-z]{4,}/|ssh-(?:rsa|ed25519)
    |AAAA(?:[BC]3NzaC1|E2VjZHNh)|-----BEGIN|\\[a-z]|\^|\(\?""",
    re.VERBOSE,
)
_INTERPOLATED = re.compile(rb"\$\{\w|\$\(\w|\{\{|#\{\w|\{[a-z_.]*\}|%[sd](?:\W|$)|\\x[0-9a-f]{2}")
_FILE = re.compile(
    rb"[\w./@-]+\.(?:pem|key|json|ya?ml|txt|env|py|go|[jt]sx?|md|crt|p12|pub|toml|html|com|net|org|io"
    rb"|png|jpe?g|webp|svg|pdf|csv|parquet|zip|gz|mp4)(?::\d+)*"
)
_CODE = re.compile(rb"[&*!(\[{]*[A-Za-z_$][\w$]*(?:(?:\??\.|::|->)[A-Za-z_$]|[(\[<{])")
_TERM = re.compile(
    rb"(?i)(?:argon2\w*|bcrypt|scrypt|pbkdf2|(?:hmac-?)?sha-?\d|md5|base\d\d|utf-?\d|aes-?\d|rsa-?\d|[hre]s\d{3}|ed25519"
    rb"|x\.?509|oauth|pkcs|u?int\d|[uif]\d\d?$|float\d|[nv]*(?:ar)?char\d?|ipv\d|tls-?v?\d|http/?\d|iso-?\d|rfc-?\d"
    rb"|cve-\d|v?\d+\.\d|\d{4}-\d\d-\d\d|\d+[-+]?(?-i:[a-z]{1,12}|[A-Z]{1,3}|[A-Za-z]{3})$|\d+-\d+$|1password|auth0|fido2)"
)
_ABOUT_SECRETS = re.compile(rb"(?i)passw|passphrase|secret|token|credential|api.?key|^pass$|^pwd?$|_(?:pass|pwd?|key)$")
_ORDINARY = re.compile(
    rb"(?i)(?:str|string|text|bytes|bool|boolean|number|integer|object|any|unknown|true|false|null|nil|undefined|yes"
    rb"|required|optional|hidden|masked|empty|unset|default|enabled|disabled|value|user|username|email|input|string\?"
    rb"|prompt|plain|hash|hashed|missing|incorrect|correct|expired|unchanged|same|auto|random|generated|self|this"
    rb"|array|mixed|varchar|never|always|inherit|present|absent|changed|reset|login|name|type|data|args|type|write"
    rb"|read|fail|failed|skip|pass|include|omit|ignore|error|keyword|literal|private|public|sensitive|encrypted)"
)
_PAIRS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}
_MIXED = re.compile(rb"(?=.*[A-Za-z])(?=.*[0-9!#$%&*+?@^~])")
_SURELY_RANDOM_BITS = 16
_PATTERN = re.compile(rb"\[[^\]]*(?:a-[zf]|A-[ZF]|0-9)|\[\^[^\]]+\][*+]|\\[sdw][*+{]")
_OPERATOR = re.compile(rb"[(){}\[\],|]|=>|&&|=[^=]")
_ENCODED = re.compile(rb"[\w+/=.~:|%*!$\\-]+")
_LONGEST_PASSWORD = 100
_VARIABLE = re.compile(rb"[A-Z][A-Z0-9]{0,11}(?:_[A-Z]{1,14}\d{0,2})+")
_HEX = re.compile(rb"(?i)[0-9a-f]{12}")
_HOST = re.compile(rb"(?:localhost|\d+(?:\.\d+){3})(?::\d+)?")
_SURELY_CHOSEN = re.compile(rb"(?=.*[A-Za-z]{2})[^_./:=(]*(?:\d\d[a-z]{0,3}|[!#$%&*@])")
_SYMBOL = re.compile(rb"[!#$%&*+?@^~]")


class Literal(NamedTuple):
    span: Span
    value: bytes
    quoted: bool


def literal_at(text: bytes, start: int) -> Literal | None:
    if quoted := _QUOTED.match(text, start):
        group = quoted.lastindex or 0
        return Literal(quoted.span(group), quoted[group], True)
    if not (bare := _BARE.match(text, start)):
        return None
    value, start = bare[1], bare.start(1)
    if field := _NEXT_FIELD.search(value, 4):
        value = value[: field.start()]
    value = trimmed(value)
    return Literal((start, start + len(value)), value, False)


def trimmed(value: bytes) -> bytes:
    """Without the punctuation of the sentence or the code around it."""
    if value.endswith(b"..."):
        return value
    while value and (value[-1] in b".,;:\\" or (value[-1] in _PAIRS and _PAIRS[value[-1]] not in value)):
        value = value[:-1]
    return value


def whole(text: bytes, literal: Literal) -> Span:
    """Only the beginning of a long value is judged."""
    start, end = literal.span
    if end - start >= 250 and not literal.quoted and (rest := _REST.match(text, end)):
        end = rest.end()
    return start, end


def is_stand_in(value: bytes) -> bool:
    """A reference to a secret, or something shown in place of one."""
    if _REFERENCE.match(value):
        # A generated password can begin with any sign.
        generated = value[:1] in b"^\\" and not re.search(rb"\\[dswb]|\]", value) and looks_random(value, 12)
        return not generated
    return bool(_INTERPOLATED.search(value) or _PATTERN.search(value) or _names_something(value)) or is_placeholder(
        value
    )


def _names_something(value: bytes) -> bool:
    return bool(
        _FILE.fullmatch(value)
        or _HOST.fullmatch(value)
        or (_VARIABLE.fullmatch(value) and (value.count(b"_") > 1 or randomness(value) < _SURELY_RANDOM_BITS))
    )


def is_code(value: bytes) -> bool:
    return bool(_CODE.match(value)) and randomness(value) < _SURELY_RANDOM_BITS


def is_generated(value: bytes, shortest: int) -> bool:
    if len(value) < shortest or is_stand_in(value) or is_code(value):
        return False
    if b" " in value:  # some generators draw from every printable character
        return len(value) >= 32 and value.count(b" ") <= len(value) // 12 and randomness(value) > len(value)
    if value.isdigit():
        return len(value) >= 20
    tail = value[public_lead(value) :]
    return looks_random(value, shortest) or (looks_random(tail, 16) and not tail.isdigit())


def is_made_up(value: bytes) -> bool:
    """Like a password that a person chose: words with digits or signs."""
    if len(value) < 6 or not _MIXED.match(value) or _TERM.match(value) or is_stand_in(value) or is_code(value):
        return False
    if re.fullmatch(rb"(?:[A-Za-z_.]*[_.a-z])?[vV]\d[A-Z_][A-Za-z_.]+", value):  # a versioned name, such as V1Volume
        return False
    return b" " not in value and not _ORDINARY.fullmatch(value.strip(b"*&?!"))


def is_surely_a_password(value: bytes) -> bool:
    """For where a product's name or an identifier could stand as well: those seldom have a number or end in a sign."""
    chosen = is_made_up(value) and _SURELY_CHOSEN.fullmatch(value)
    return bool(chosen) or (value.isalnum() and is_generated(value, 10) and not is_term(value))


def is_term(value: bytes) -> bool:
    """The name of an algorithm, a type or a standard."""
    return bool(_TERM.match(value)) and randomness(value) <= _SURELY_RANDOM_BITS


def is_expression(literal: Literal, plain: bool = False) -> bool:
    """Minified code looks as random as any password, but it keeps its punctuation."""
    if literal.quoted:
        return literal.value.startswith((b",", b")", b"]", b"}")) and b"(" in literal.value  # between two strings
    return len(_OPERATOR.findall(literal.value)) > (2 + len(literal.value) // 8 if plain else 0)


def keeps(promise: Promise, literal: Literal, plain: bool) -> bool:
    """Whether the value is what its name promises. `plain` says that no variable could stand here."""
    value = literal.value
    if promise == Promise.NOTHING or len(value) < 4 or is_expression(literal, plain):
        return False
    if promise <= Promise.TOKEN and len(value) > _LONGEST_PASSWORD and not _ENCODED.fullmatch(value):
        return False
    if is_generated(value, {Promise.MAYBE: 20, Promise.TOKEN: 12}.get(promise, 8)):
        doubtful = _TERM.match(value) if len(value) < 16 else promise == Promise.MAYBE and not _HEX.search(value)
        return not doubtful or randomness(value) > _SURELY_RANDOM_BITS
    plain = plain or literal.quoted
    if promise == Promise.MAYBE or is_stand_in(value) or _ORDINARY.fullmatch(value):
        return False
    if promise == Promise.TOKEN:
        return plain and len(value) >= 12 and is_made_up(value) and len(re.findall(rb"\d", value)) > 3
    if is_made_up(value):
        return plain or bool(_SYMBOL.search(value, 1)) or not (b"_" in value or _ABOUT_SECRETS.search(value))
    if not plain or _ABOUT_SECRETS.search(value) or is_code(value) or not value.isascii():
        return False
    if b" " in value:
        return promise == Promise.PASSWORD and bool(re.fullmatch(rb"[a-z]{4,}(?: [a-z0-9]{3,}){3,}", value))
    if promise == Promise.SECRET:
        return bool(re.fullmatch(rb"[a-z]+(?:-[a-z]+){3,}", value))
    return bool(re.fullmatch(rb"(?![A-Z][a-z]+$)[A-Za-z][a-z]{4,}(?:[-.A-Z][a-z]+)*|\d{4,}", value))

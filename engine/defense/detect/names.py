"""How much a name such as DB_PASSWORD, apiKey or cache_key says about its value."""

import re
from enum import IntEnum
from functools import lru_cache


class Promise(IntEnum):
    NOTHING = 0
    MAYBE = 1  # only a long random value is believed
    TOKEN = 2  # a machine makes it, so it is random
    SECRET = 3  # a person may have made it up
    PASSWORD = 4


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NAME_BYTES = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_QUALIFIERS = _words(
    "prod production staging stg dev development live test local old new value val b base hex v str string plain"
    " plaintext raw text encoded primary secondary backup current previous default data bytes confirmation"
)
_KEY_KINDS = _words(
    "api access secret private priv account master signing sign encryption encrypt enc license licence app application"
    " auth client service admin subscription consumer shared preshared session hmac jwt aes crypto cipher webhook"
    " deploy write server role security functions integration developer ingest unseal recovery sdk token"
)
_NOT_SECRET = _words(
    "public pub publishable cache primary foreign sort partition idempotency object row routing site host translation"
    " lookup dedup dedupe gpg pgp hash index unique map group item file page next continuation cursor sync resume"
    " cancel cancellation pagination max min pad eos bos csrf xsrf request change lock issue project span trace"
    " message asset metadata query record node state etag verification blob path tag bucket task job config"
    " socket websocket"
)
_ABOUT = _words(
    "id ids name names path file dir url uri endpoint type kind length len size count hash hashed digest sha md"
    " fingerprint thumbprint checksum prefix suffix header field label ref arn version expiry expires at ttl time"
    " format pattern regex re policy env var error message mode method provider algorithm alg index uuid guid"
    " usage limit budget hint placeholder example commit rev key chars alphabet nonce integrity"
)


def name_ending(text: bytes, start: int, end: int) -> tuple[bytes, str]:
    """The whole name of which this span is the last part, and the text before it."""
    before = text[max(start - 80, 0) : start]
    lead = before.rstrip(NAME_BYTES)
    return lead, (before[len(lead) :] + text[start:end]).decode()


def is_about(name: str) -> bool:
    """Whether it names something other than a secret, as `client_id` and `checksum` do."""
    words = [word.lower() for word in _WORD.findall(name)]
    return not promise_of(name) and bool((_ABOUT | _NOT_SECRET).intersection(words[-2:]))


@lru_cache(maxsize=4096)
def promise_of(name: str) -> Promise:
    words = [word.lower() for word in _WORD.findall(name)]
    while len(words) > 1 and words[-1] in _QUALIFIERS:
        words.pop()
    if not words:
        return Promise.NOTHING
    last, before = words[-1], words[-2] if len(words) > 1 else ""
    if last.endswith(("password", "passwd", "passphrase", "passcode", "requirepass", "storepass", "masterauth")):
        return Promise.NOTHING if before in ("hashed", "encrypted", "has", "is", "no", "show") else Promise.PASSWORD
    if last in ("pass", "pwd", "pw", "psk", "pswd", "sshpass", "dbpass", "keypass", "rootpw", "bindpw", "pgpass"):
        return Promise.SECRET
    if last.endswith("secret"):
        # Kubernetes gives these the name of a Secret.
        return Promise.MAYBE if before in ("pull", "existing", "tls") else Promise.SECRET
    if last.endswith("token"):
        return Promise.NOTHING if before in _NOT_SECRET - {"project", "job"} or "public" in words else Promise.TOKEN
    if last.endswith(("key", "keys")):
        kind = last.removesuffix("s").removesuffix("key") or before
        if kind == "secret":
            return Promise.SECRET
        return Promise.TOKEN if kind in _KEY_KINDS else Promise.NOTHING if kind in _NOT_SECRET else Promise.MAYBE
    if last in ("credential", "credentials", "creds", "auth", "authorization", "bearer", "pat", "pepper", "secrets"):
        return Promise.TOKEN
    if last in ("salt", "tokens", "passwords", "hmac", "seed", "cookie"):
        return Promise.MAYBE
    earlier = {"password", "secret", "token", "apikey"} & set(words) or {"api", "key"} <= set(words)
    return Promise.MAYBE if earlier and last not in _ABOUT else Promise.NOTHING

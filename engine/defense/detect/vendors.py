"""Kingfisher's catalogue of vendors' formats. It only ever scans: its validation would send secrets to the vendors."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING

from engine.defense.detect.literals import is_code, is_stand_in
from engine.defense.detect.match import Match
from engine.defense.detect.randomness import looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Only a random value or a URL with a password is kept of what it finds, and a text with either matches this.
VENDOR_HINT = r"[A-Za-z]\d+[A-Za-z]|\d[A-Za-z]+\d|[a-z][A-Z]{2,}[a-z]|[a-z][A-Z][a-z]?[A-Z]|\d{10}|[a-z]{20}|://\S*@"
# It misses a token that touches other scripts, and takes text with NULs for UTF-16.
_BLANKED = bytes(byte if 0 < byte < 128 else 32 for byte in range(256))
# Our own rules find these with tighter bounds, or they are no secret.
_LEFT_OUT = re.compile(
    r"^(?:generic_|curl_|private_key$|jwt$|mongodb_connection|kubernetes_secret|hashicorp_tf_password)"
    r"|_id$|_pub(?:lic)?_"
)
_LOADING = Lock()  # or threads that start together would each load it


@cache
def _scanner(cache_folder: Path) -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=cache_folder / "rules"), base64=False)


def load_early(cache_folder: Path) -> None:
    """Loading takes 0.4 s, but leaves the GIL to whoever has other work to do first."""

    def load() -> None:
        with suppress(Exception), _LOADING:  # the first scan will meet the same failure, and report it
            _scanner(cache_folder)

    if not _scanner.cache_info().currsize:
        Thread(target=load, daemon=True).start()


def vendor_matches(text: bytes, cache_folder: Path) -> list[Match]:
    with _LOADING:
        scanner = _scanner(cache_folder)
    matches = []
    for finding in scanner.scan(text.translate(_BLANKED).replace(b"\\n", b" \n")):
        rule = re.sub(r"^betterleaks\.|^veles\.secrets/|\.\d+$", "", finding.rule_id).replace("-", "_")
        start, end = finding.location["start_offset"], finding.location["end_offset"]
        value = text[start:end]
        if not finding.visible or _LEFT_OUT.search(rule) or not value.isascii():
            continue
        if b"://" in value or (
            (looks_random(value) or looks_random(value[-16:])) and not (is_stand_in(value) or is_code(value))
        ):
            matches.append(Match(start, end, rule, value, finding.confidence == "high"))
    return matches

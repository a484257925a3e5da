"""Makes fake secrets from their shapes, so that none is written in the repository."""

import random
import re
import string
import tomllib
from pathlib import Path

from stdnum import luhn
from stdnum.jp import in_

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "alnum": _ALNUM,
    "alpha": string.ascii_letters,
    "lower": string.ascii_lowercase + string.digits,
    "base32": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "digits": string.digits,
    "url": _ALNUM + "_-",
    "base64": _ALNUM + "+/",
}
SHAPES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETTINGS = [
    "{}",
    "Staging needs this:\n{}\nKeep it there.",
    "設定はこうです：{}を確認してください。",
    "why?\n```\n{}\n```",
]


def fill(shape, seed=0):
    rng = random.Random(f"{shape}{seed}")

    def run(alphabet, length):
        return "".join(rng.choices(_ALPHABETS[alphabet], k=int(length)))

    card, number = "4" + run("digits", 14), "7" + run("digits", 10)
    shape = shape.replace("{card}", " ".join(re.findall("....", card + luhn.calc_check_digit(card))))
    shape = shape.replace("{mynumber}", number + in_.calc_check_digit(number))
    return re.sub(rf"\{{({'|'.join(_ALPHABETS)}):(\d+)\}}", lambda found: run(*found.groups()), shape)


def planted(shape, seed=0):
    """The text, and the secret in it."""
    text = fill(shape, seed)
    return re.sub("[«»]", "", text), text.partition("«")[2].partition("»")[0]


def github_token(seed=0):
    return fill("ghp_{alnum:36}", seed)


def survives(secret, text):
    """Whole, or as any piece of eight characters."""
    return any(secret[start : start + 8] in text for start in range(max(len(secret) - 7, 1)))

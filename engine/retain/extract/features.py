"""What the classifier sees of a sentence's wording."""

import re
from itertools import pairwise

from engine.retain.extract import cues
from engine.text import fold

_MAX_CHARACTERS = 300
_CODE = re.compile(r"`[^`]*`|https?://\S+|\b[a-z0-9]+(?:[_/.][a-z][a-z0-9]*)+", re.ASCII)
_TOKEN = re.compile(r"[a-z]+|\d+|[ぁ-ん]+|[一-龥々]+|[ァ-ー]+|[^\w\s]")
_GRAMMAR = frozenset(
    """a about after all also always an and any are as at be because been before but by can cant could did didnt do does
    doesnt dont each every for from get gets go goes had has have here how i id if ill im in instead into is isnt it its
    just keep let lets make maybe me must my need needs never no not now of off ok on only or our out over per please
    should since so than that thats the their them then there these they this those through to too up us use via want
    was we were what when where which who why will with without wont would yes you your""".split()  # noqa: SIM905
)


def features(sentence: str) -> set[str]:
    text = fold(sentence[:_MAX_CHARACTERS]).replace("’", "'").rstrip("。.!~ ")
    found = set(cues.found(text, cues.ALL))
    tokens = _TOKEN.findall(_CODE.sub(" code ", text).replace("'", "")) or [""]
    shapes = [_shape(token) for token in tokens]
    found |= {"bias", f"length:{len(tokens).bit_length()}", f"first:{tokens[0]}", f"last:{tokens[-1]}"}
    found |= {f"opens:{' '.join(shapes[:size])}" for size in (1, 2, 3)}
    found |= {f"closes:{' '.join(shapes[-size:])}" for size in (1, 2, 3)}
    found |= {f"{left} {right}" for words in (tokens, shapes) for left, right in pairwise(words)}
    found.update(tokens)
    if not text.isascii():
        found |= {f"ends:{text[-size:]}" for size in (1, 2, 3, 4)}
        found |= {left + right for token in tokens if "ぁ" <= token[:1] <= "ん" for left, right in pairwise(token)}
    return found


def _shape(token: str) -> str:
    """Hides what a sentence is about and keeps its grammar, which carries over to any project."""
    if token.isdigit():
        return "0"
    if token in _GRAMMAR or not token.isalpha() or "ぁ" <= token[0] <= "ん":
        return token
    return next((f"-{ending}" for ending in ("ing", "ed", "s") if token.endswith(ending)), "W")

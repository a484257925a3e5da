"""Finds the JSON in a reply, which a model may wrap in a code fence or in talk."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import Any

from engine.llm.provider import UnusableReplyError

_MOST_STARTS = 20


def listed_in(reply: str, key: str) -> list[Any]:
    """The list under `key` in the reply's object, or the list that is the whole reply."""
    bare = reply.strip().removeprefix("```json").strip("` \n")
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(bare, strict=False), list):
            return value
    for start in islice(re.finditer(r"\{", reply), _MOST_STARTS):
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.JSONDecoder(strict=False).raw_decode(reply, start.start())[0].get(key), list):
                return value
    raise UnusableReplyError("the model's reply was not the JSON that was asked for")


def number_in(value: object, highest: int) -> int | None:
    """One of the numbers that the model was shown, however it wrote it: 3, "3" or "turn 3"."""
    found = re.fullmatch(r"[A-Za-z #]*([0-9]{1,4})", str(value)) if type(value) in (int, str) else None
    return int(found[1]) if found and 1 <= int(found[1]) <= highest else None

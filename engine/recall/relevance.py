"""How likely it is that a fact is worth showing, comparably between queries.

A cosine alone says little, since short prompts are close to everything. What tells is whether a query is closer to a
fact than to the routine prompts that need no memory: thanks, chores and general questions.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.values import Hit

if TYPE_CHECKING:
    from engine.recall.arrays import Floats

WORTH_INJECTING = 0.5

# Log-odds, from a logistic fit to related and unrelated prompts.
_BASE = -3.0
_BASE_WITHOUT_MODEL = -4.0
_MARGIN = 1.4  # for each standard deviation by which the fact is closer than the routine prompts
_WORDS = 1.0
_WORDS_WITHOUT_MODEL = 2.0
_TIME = 1.4
_NOTE = -1.0
_DETAIL = 2.0  # for each e-fold in the query's words, up to `_DETAILED`
_DETAILED = 6
_CROWD = -0.3  # for each e-fold in the bank's size past `_SMALL_BANK`: among more facts, one comes closer by chance
_SMALL_BANK = 100
_SURE = 3.0
_BEHIND = -0.3  # for each point of score behind the best fact


def worth_injecting(hits: Sequence[Hit]) -> list[Hit]:
    """Those that an agent should be told of unasked, in the same order. Often there are none."""
    return [hit for hit in hits if hit.relevance >= WORTH_INJECTING]


def evidence(margins: "Floats", words: "Floats", timeliness: "Floats", notes: "Floats") -> "Floats":
    """The log-odds that each fact gives for the query being one that the bank bears on. A margin may be NaN."""
    import numpy as np

    with_model = _BASE + _MARGIN * margins + _WORDS * words
    odds = np.where(np.isnan(margins), _BASE_WITHOUT_MODEL + _WORDS_WITHOUT_MODEL * words, with_model)
    return np.asarray(odds + _TIME * timeliness + _NOTE * notes, np.float32)


def relevance(odds: "Floats", scores: "Floats", query_words: float, bank_size: int) -> "Floats":
    """For facts in order of score. The leaders decide whether the query is related, and the rest trail them."""
    import numpy as np

    related = odds[:3].max(initial=-np.inf) + _DETAIL * math.log(1 + min(query_words, _DETAILED))
    related += _CROWD * math.log(max(bank_size / _SMALL_BANK, 1))
    # However clear the query, a fact far behind the best is not its answer.
    trailing = min(related, _SURE) + _BEHIND * (scores[:1] - scores)
    return np.asarray(0.5 + 0.5 * np.tanh(trailing / 2), np.float32)

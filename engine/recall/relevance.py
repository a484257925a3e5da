"""How likely it is that a fact is worth showing, comparably between queries, and which facts the hook injects.

A cosine alone says little, since short prompts are close to everything. What tells is whether a query is closer to a
fact than to the routine prompts that need no memory: thanks, chores and general questions.
"""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.recall.asking import only_asks
from engine.values import Hit

if TYPE_CHECKING:
    from engine.recall.arrays import Floats, Mask
    from engine.recall.question import Question

WORTH_INJECTING = 0.5
_MOST_INJECTED = 6

# Log-odds, from a logistic fit to related and unrelated prompts.
_BASE = -6.3
_MARGIN = 2.3  # for each standard deviation by which the fact is closer than the routine prompts
_SCORE = 0.37
_LOW_SCORE = 6.0  # lower says nothing more: a question that was often asked makes its own words common
_ASKS = 1.6
_BASE_WITHOUT_MODEL = -8.5
_SCORE_WITHOUT_MODEL = 0.47
_ASKS_WITHOUT_MODEL = 2.8
_DETAIL = 2.8  # for each e-fold in the query's words, up to `_DETAILED`
_DETAILED = 6
_OURS = 2.4
_TEXTBOOK = -2.8
_DATED = 2.5  # a question about some time past
_PASSAGE = -2.0  # for each after the first, since each is another chance to match
_NOTE = -3.0
_CROWD = -0.6  # for each e-fold in the bank's size: among more facts, one comes closer by chance
_USUAL_BANK = 50
_TINY_BANK = 8
_LEADERS = 3
_SURE = 3.0
_BEHIND = -0.5  # for each point of score behind the best decision, rule or lesson


def worth_injecting(hits: Sequence[Hit]) -> list[Hit]:
    """Those that an agent should be told of unasked, in the same order. Often there are none."""
    relevant = [hit for hit in hits if hit.relevance >= WORTH_INJECTING and not hit.fact.superseded_by]
    return [hit for hit in relevant if not only_asks(hit.fact)][:_MOST_INJECTED]


def relevance(scores: "Floats", margins: "Floats", notes: "Mask", question: "Question", bank_size: int) -> "Floats":
    """For facts in order of score. A margin is NaN where there is no vector."""
    import numpy as np

    with_model = _BASE + _MARGIN * margins + _SCORE * np.maximum(scores, _LOW_SCORE) + _ASKS * question.asks
    without = _BASE_WITHOUT_MODEL + _SCORE_WITHOUT_MODEL * scores + _ASKS_WITHOUT_MODEL * question.asks
    odds = np.where(np.isnan(margins), without, with_model) + _DETAIL * math.log(1 + min(question.words, _DETAILED))
    odds += _DATED * bool(question.periods and question.asks) + _PASSAGE * (len(question.passages) - 1)
    odds += _CROWD * math.log(max(bank_size, _TINY_BANK) / _USUAL_BANK) + _NOTE * notes
    odds += _OURS * question.ours + _TEXTBOOK * question.textbook
    # The leading decisions settle whether the query is related at all, and the rest trail them. A note stands alone.
    leaders = np.flatnonzero(~notes)[:_LEADERS]
    odds[~notes] = odds[leaders].max(initial=-np.inf)
    # However clear the query, a fact far behind the best is not its answer.
    behind = np.maximum(scores[leaders if len(leaders) else slice(1)].max(initial=0) - scores, 0)
    trailing = np.where(odds > 0, np.minimum(odds, _SURE + _BEHIND * behind), odds + _BEHIND * behind)
    return np.asarray(0.5 + 0.5 * np.tanh(trailing / 2), np.float32)

"""Reflect: the best answer that this bank and these settings can give."""

from collections.abc import Callable
from dataclasses import replace

from engine.bank import Bank
from engine.errors import HindsightError, InvalidInputError
from engine.llm.options import load_options
from engine.local_bank import LocalBank
from engine.progress import Progress, quietly
from engine.reflect.brief import write_brief
from engine.reflect.values import Reflecting
from engine.values import Answer, Hit, Query, Recalled

_HITS = 20


def reflect(
    bank: Bank,
    question: str,
    grown: Callable[[Answer], object] = lambda answer: None,
    progress: Progress = quietly,
    *,
    waiting: Callable[[], object] = lambda: None,
    offline: bool = False,
    for_agent: bool = False,
) -> Answer:
    """If the LLM fails, the answer is the offline brief, with the cause.

    `grown` gets the LLM's answer so far. `waiting` is called often meanwhile, and may raise to stop it.
    """
    if not question.strip():
        raise InvalidInputError("the question is empty")
    if isinstance(bank, Reflecting) and not offline:
        return bank.reflect(question)

    def wanted(recalled: Recalled) -> list[Hit]:
        return [hit for hit in recalled.hits if not (for_agent and hit.fact.muted)]

    recalled = bank.recall(Query(question, _HITS), progress)
    notices = list(recalled.notices)
    try:
        if isinstance(bank, LocalBank) and not offline and recalled.hits and load_options(bank.database.home).enabled:
            from engine.llm.model import Llm
            from engine.reflect.reasoning import Reasoning

            llm = Llm(bank.database, bank.id, waiting)
            reasoning = Reasoning(
                llm, lambda words: [hit.fact for hit in wanted(bank.recall(Query(words, _HITS)))], grown
            )
            answer = reasoning.answer(question, [hit.fact for hit in wanted(recalled)])
            return replace(answer, notices=notices)
    except HindsightError as error:
        notices.append(f"answered without the LLM: {error}")
    return replace(write_brief(bank, question, wanted(recalled)), notices=notices)

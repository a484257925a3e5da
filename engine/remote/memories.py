"""A server's memories, seen as our facts."""

import re
from collections.abc import Iterable
from typing import cast

from engine.archive.spelling import Line, kind_and_author, moment_of, read_dialogue, split_reason
from engine.remote.client import Json
from engine.retain.sentences import split_sentences
from engine.text import encodable, fold
from engine.values import STRATEGIES, Fact, FactFilter, Hit, ShownTurn, Source, Strategy
from engine.words import content_words, restates

_TRACED_AS = {"bm25": "keyword"}


def fact_of(memory: Json) -> Fact:
    text, reason = split_reason(readable(memory["text"]))
    kind, author = kind_and_author(memory.get("metadata"))
    names = memory.get("entities") or ()  # a list has them in one string
    document = memory.get("document_id") or ""
    return Fact(
        memory["id"],
        kind,
        text,
        reason,
        author,
        time_of(memory),
        tuple(names.split(", ") if isinstance(names, str) else names),
        None,
        bool(memory.get("edited_at")),
        False,
        Source("observation" if is_observation(memory) else agent_of(memory), document, ()),
    )


def time_of(memory: Json) -> float:
    return moment_of(*map(memory.get, ("mentioned_at", "date", "occurred_start", "updated_at"))) or 0


def is_observation(memory: Json) -> bool:
    return "observation" in (memory.get("type"), memory.get("fact_type"))


def agent_of(tagged: Json) -> str:
    harnesses = (tag.removeprefix("harness:") for tag in tagged.get("tags") or () if tag.startswith("harness:"))
    return re.sub("-cli$", "", next(harnesses, "server"))


def readable(text: str) -> str:
    """A server with no model stores pieces of a conversation's JSON as its facts."""
    lines = read_dialogue(text)
    return "\n".join(f"{line.role.title()}: {line.text}" for line in lines) if lines else encodable(text)


def matches(fact: Fact, wanted: FactFilter) -> bool:
    words = fold(f"{fact.text} {fact.reason or ''}")
    return (
        all(word in words for word in fold(wanted.words).split())
        and (not wanted.kinds or fact.kind in wanted.kinds)
        and wanted.agent in (None, fact.source.agent)
        and fact.source.session.startswith(wanted.session or "")
        and (wanted.since is None or fact.said_at >= wanted.since)
        and (wanted.until is None or fact.said_at < wanted.until)
    )


def shown_turns(fact: Fact, sources: Iterable[tuple[str, str]]) -> list[ShownTurn]:
    """From (id, text) of each source. The server does not say which sentences it used, so the likely ones are cited."""
    claim, turns = content_words(f"{fact.text} {fact.reason or ''}"), []
    for name, text in sources:
        for line in read_dialogue(text) or [Line(fact.author, encodable(text), None)]:
            sentences = tuple(split_sentences(line.text))
            words = map(content_words, sentences)
            cited = tuple(
                index for index, each in enumerate(words) if (each and each <= claim) or restates(each, claim)
            )
            turns.append(ShownTurn(name, line.role, line.said_at or fact.said_at, sentences, cited))
    return turns


def hits_of(reply: Json) -> list[Hit]:
    ranks: dict[str, dict[Strategy, int]] = {}
    for merged in (reply.get("trace") or {}).get("rrf_merged") or ():
        named = {name.removesuffix("_rank"): rank for name, rank in merged["source_ranks"].items()}
        ours = {_TRACED_AS.get(name, name): rank for name, rank in named.items()}
        ranks[merged["node_id"]] = {cast(Strategy, name): rank for name, rank in ours.items() if name in STRATEGIES}
    return [_hit(result, ranks.get(result["id"], {})) for result in reply["results"]]


def _hit(result: Json, ranks: dict[Strategy, int]) -> Hit:
    scores = result.get("scores") or {}
    final, reranked = scores.get("final") or 0.0, scores.get("reranker")
    relevance = (scores.get("semantic") or 0.0) if reranked is None else reranked
    shares = {"fusion": final} if reranked is None else {"reranker": reranked, "recency and evidence": final - reranked}
    return Hit(fact_of(result), final, min(max(relevance, 0.0), 1.0), ranks, shares)

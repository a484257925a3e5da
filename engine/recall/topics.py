"""The vector that a decision, rule or lesson is searched by.

People ask for one in other words than they made it in. The vector of the whole passage follows its main theme and
loses a word said in passing, so the vectors of its single words are mixed in.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from engine.recall.arrays import Floats, unit
from engine.recall.encoder import Encoder
from engine.recall.routines import routines_of
from engine.terms import content_words

_CONTEXT_WEIGHT = 0.8
_WORDS_WEIGHT = 4.5
_MOST_WORDS = 150
_REMEMBERED_WORDS = 10_000


def embed_topics(encoder: Encoder, texts: Sequence[str], vectors: Floats, contexts: Sequence[str]) -> Floats:
    """`vectors` are those of `texts`."""
    words = [content_words(f"{text} {context}")[:_MOST_WORDS] for text, context in zip(texts, contexts, strict=True)]
    known = _word_vectors(encoder, {word for each in words for word in each})
    topics = vectors.copy()
    topics[[bool(each) for each in contexts]] += _CONTEXT_WEIGHT * encoder.embed(list(filter(None, contexts)))
    for topic, each in zip(topics, words, strict=True):
        if each:
            topic += _WORDS_WEIGHT * (np.mean([known[word] for word in each], axis=0) - routines_of(encoder).any_word)
    return unit(topics)


def _word_vectors(encoder: Encoder, words: set[str]) -> dict[str, Floats]:
    remembered = _remembered(encoder)
    if len(remembered) > _REMEMBERED_WORDS:
        _remembered.cache_clear()
    new = sorted(word for word in words if word not in remembered)
    remembered.update(zip(new, encoder.embed(new), strict=True))
    return remembered


@lru_cache(maxsize=1)
def _remembered(_encoder: Encoder) -> dict[str, Floats]:
    return {}

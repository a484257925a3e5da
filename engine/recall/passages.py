"""Finds the request in a long prompt. People write it before or after what they paste, or put it as a question."""

import re
from collections.abc import Sequence
from itertools import pairwise

from engine.retain.sentences import split_sentences

_PASSAGE_BYTES = 200  # UTF-8 bytes, which make about as many tokens in Japanese as in English
_SHORTEST_REQUEST_BYTES = 30
_SIGNS_IN_PROSE = 0.07
_SIGN = re.compile(r"""[][(){}<>=;:/\\_|"#*+^~\d]""")
_ASKS = re.compile(r"[?？]\s*$")
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n")


def find_passages(query: str) -> list[str]:
    sentences = [each for each in split_sentences(query) if each.strip()]
    opening = _head(_joined(sentences[: _passage_length(sentences, backwards=False)]))
    closing = _tail(_joined(sentences[-_passage_length(sentences[::-1], backwards=True) :]))
    questions = [each.strip() for each in sentences[1:-1] if _ASKS.search(each)]
    inner = [_tail(each) for each in questions if each not in opening + closing and not looks_pasted(each)]
    return list(dict.fromkeys([_unglued(opening, 0), _unglued(closing, -1), *inner[-1:]]))


def looks_pasted(passage: str) -> bool:
    """Code, tracebacks and logs are thick with signs and digits."""
    return passage.startswith("```") or len(_SIGN.findall(passage)) > _SIGNS_IN_PROSE * len(passage.encode())


def _unglued(passage: str, end: int) -> str:
    """The plain words at one end, where a request runs into a paste with no line break or full stop."""
    plain = _SIGN.split(passage)[end].strip()
    return plain if looks_pasted(passage) and len(plain.encode()) >= _SHORTEST_REQUEST_BYTES else passage


def _passage_length(sentences: Sequence[str], backwards: bool) -> int:
    """How many sentences fit before the paragraph ends or a paste begins."""
    size = len(sentences[0].encode())
    for count, (last, sentence) in enumerate(pairwise(sentences), 1):
        size += len(sentence.encode())
        parted = _PARAGRAPH_END.search(sentence if backwards else last) and size > _PASSAGE_BYTES // 4
        if size > _PASSAGE_BYTES or parted or looks_pasted(sentence) != looks_pasted(last):
            return count
    return len(sentences)


def _joined(sentences: Sequence[str]) -> str:
    return " ".join("".join(sentences).split())


def _head(text: str) -> str:
    return text.encode()[:_PASSAGE_BYTES].decode(errors="ignore")


def _tail(text: str) -> str:
    return text.encode()[-_PASSAGE_BYTES:].decode(errors="ignore")

import pytest

from engine.retain.draft import StoredTurn
from engine.retain.extract import extract
from engine.retain.sentences import split_sentences


def turn(role, text, via="said"):
    return StoredTurn(role, via, tuple(split_sentences(text)))


def talk(*texts):
    """The user and the agent in turn, the user first. A turn that is already made is taken as it is."""
    roles = ("user", "agent")
    return [each if isinstance(each, StoredTurn) else turn(roles[n % 2], each) for n, each in enumerate(texts)]


@pytest.fixture
def facts():
    return lambda *texts: extract(talk(*texts))


@pytest.fixture
def settled(facts):
    return lambda *texts: [draft for draft in facts(*texts) if draft.kind != "note"]

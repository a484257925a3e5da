import pytest

from engine.recall.encoder import load_encoder
from engine.retain.draft import StoredTurn
from engine.retain.extract import extract
from engine.retain.sentences import split_sentences
from tests.conftest import CACHE


def turn(role, text, via="said"):
    return StoredTurn(role, via, tuple(split_sentences(text)))


def talk(*texts):
    """The user and the agent in turn, the user first. A turn that is already made is taken as it is."""
    roles = ("user", "agent")
    return [each if isinstance(each, StoredTurn) else turn(roles[n % 2], each) for n, each in enumerate(texts)]


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(CACHE / "hindsight-tui")


@pytest.fixture(params=["with the model", "without it"])
def facts(request, encoder):
    """Extracts a conversation, as the first quick pass does and as the second does."""
    return lambda *texts: extract(talk(*texts), encoder.embed if request.param == "with the model" else None)


@pytest.fixture
def settled(facts):
    return lambda *texts: [draft for draft in facts(*texts) if draft.kind != "note"]

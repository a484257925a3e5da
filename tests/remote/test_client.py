import json
import logging
import socket

import pytest

from engine.errors import HindsightError, InvalidInputError, NotFoundError
from engine.remote.client import Client
from engine.remote.failures import RefusedError, ServerError
from engine.remote.servers import known_servers, save_server, server_at, server_named
from engine.values import FactFilter, Query
from tests.defense.shapes import fill, github_token
from tests.remote.conftest import bank_on
from tests.remote.stand_in import DROP, HANG, TRICKLE, memory

TOKEN = fill("{alnum:24}")


def write_plugin_settings(world, **values):
    world.home.roots.plugin.parent.mkdir(exist_ok=True)
    world.home.roots.plugin.write_text("\ufeff" + json.dumps(values))


def test_facts_come_a_page_at_a_time(world, stand_in):
    stand_in.memories = [memory(f"fact {number}") for number in range(5000)]
    facts = bank_on(world, stand_in.url).facts(FactFilter())
    assert (len(facts), len(stand_in.requests)) == (5000, 1)
    assert [fact.text for fact in facts.page(4998, 100)] == ["fact 4998", "fact 4999"]
    assert len(stand_in.requests) == 2


def test_paging_survives_short_pages_and_a_bank_that_shrinks(world, stand_in):
    stand_in.memories, stand_in.largest_page = [memory(f"fact {number}") for number in range(250)], 30
    bank = bank_on(world, stand_in.url)
    facts = bank.facts(FactFilter())
    assert [fact.text for fact in facts.page(0, 250)] == [each["text"] for each in stand_in.memories]
    assert len(bank.facts(FactFilter("24 fact"))) == 13
    del stand_in.memories[240:]
    assert facts.page(238, 5)[2:] == [None] * 3


def test_a_server_that_ignores_the_offset_is_not_asked_for_ever(world, stand_in):
    stand_in.script = [(200, {"items": [memory("one"), memory("two")], "total": 2}, {})] * 50
    assert len(list(bank_on(world, stand_in.url).client.items("banks/team/memories/list", size=2))) == 2


def test_a_value_that_only_the_reason_or_the_content_gives_away_is_not_sent(world, stand_in):
    bank, one, other = bank_on(world, stand_in.url), fill("{alnum:24}"), fill("{alnum:30}")[::-1]
    bank.retain(f"Staging takes {one}", f"DB_PASSWORD={one}")
    bank.add_document(f"About {other}", f"DB_PASSWORD={other}")
    assert len(stand_in.documents) == 2 and one not in stand_in.sent() and other not in stand_in.sent()


def test_a_secret_in_the_filter_is_found_without_being_sent(world, stand_in):
    stand_in.memories = [memory(f"Sign in with {github_token()}"), memory("Sign out at night")]
    assert len(bank_on(world, stand_in.url).facts(FactFilter(github_token()))) == 1
    assert github_token()[4:] not in stand_in.sent()


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        ((401, {"detail": "no"}, {}), ServerError, "needs a token; set \\$HINDSIGHT_API_TOKEN"),
        ((404, {"detail": "Bank 'team' not found"}, {}), NotFoundError, "Bank 'team' not found"),
        ((404, b"<html>", {}), NotFoundError, "does not offer this"),
        (
            (422, {"detail": [{"msg": "Field required", "input": "my words"}]}, {}),
            RefusedError,
            "refused: Field required$",
        ),
        ((422, {"detail": {"violations": [{"message": "matched: jwt"}]}}, {}), RefusedError, "matched: jwt"),
        ((503, {}, {"Retry-After": "3600"}), ServerError, "busy; try again in 3600 seconds"),
        ((500, {"detail": "my words"}, {}), ServerError, r"failed \(HTTP 500\)$"),
        ((307, {}, {"Location": "/elsewhere"}), ServerError, "redirects"),
        ((200, b"<html>", {}), ServerError, "does not answer as a Hindsight server"),
        ((200, {"status": "ok"}, {}), ServerError, "does not answer as a Hindsight server"),
    ],
)
def test_a_failure_names_its_cause(world, stand_in, reply, kind, message):
    stand_in.script = [reply]
    with pytest.raises(kind, match=message):
        bank_on(world, stand_in.url).facts(FactFilter())
    assert len(stand_in.requests) == 1


def test_a_busy_server_is_asked_again_when_it_says(world, stand_in, monkeypatch):
    pauses = []
    monkeypatch.setattr(Client, "pause", lambda _, seconds: pauses.append(seconds))
    stand_in.script = [(503, {}, {"Retry-After": "7"}), (503, {}, {"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"})]
    assert len(bank_on(world, stand_in.url).facts(FactFilter())) == 0
    assert pauses == [7, 0]
    stand_in.script = [(503, {}, {"Retry-After": "1"})] * 10
    with pytest.raises(ServerError, match="busy"):
        bank_on(world, stand_in.url).facts(FactFilter())
    assert len(stand_in.script) == 6


@pytest.mark.parametrize("fault", [HANG, TRICKLE])
def test_a_slow_server_runs_into_the_deadline(world, stand_in, fault):
    stand_in.script = [fault]
    with pytest.raises(ServerError, match=r"did not answer within 0\.3 seconds"):
        bank_on(world, stand_in.url, patience=0.3).facts(FactFilter())


def test_a_dropped_connection_is_tried_again_only_for_reading(world, stand_in):
    bank = bank_on(world, stand_in.url)
    stand_in.script = [DROP]
    assert len(bank.facts(FactFilter())) == 0
    stand_in.script, stand_in.requests = [DROP], []
    with pytest.raises(ServerError, match="dropped the connection; it may have acted"):
        bank.delete_bank()
    assert len(stand_in.requests) == 1


def test_a_server_that_is_down(world):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{ours.getsockname()[1]}"
        assert f"cannot reach {url}: Connection refused" in world.run("facts", "--api-url", url, code=2).stderr
        assert "cannot reach" in bank_on(world, url).status().problems[0]


@pytest.mark.parametrize("name", ["..", ".", "a/b?c#d", "会話 1"])
def test_a_documents_id_cannot_change_the_route(world, stand_in, name):
    stand_in.documents = {name: "text", "other": "text"}
    bank_on(world, stand_in.url).delete_conversation(name)
    assert stand_in.requests[-1].path == ["v1", "default", "banks", "team", "documents", name]


def test_the_token_is_sent_and_never_shown_or_saved(world, stand_in, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("TEAM_TOKEN", f"{TOKEN}\r\n")
    bank = bank_on(world, save_server(world.memory.home, "team", stand_in.url, "acme", "TEAM_TOKEN").address)
    stand_in.script = [(403, {"detail": f"{TOKEN} has expired"}, {})]
    with pytest.raises(HindsightError, match="has expired") as failure:
        bank.facts(FactFilter())
    (request,) = stand_in.requests
    assert (request.headers["Authorization"], request.path[:2]) == (f"Bearer {TOKEN}", ["v1", "acme"])
    assert TOKEN not in f"{failure.value} {bank.server!r} {caplog.text} {world.home.settings.read_text()}"


def test_the_plugins_server_is_offered_but_not_contacted(world, stand_in):
    write_plugin_settings(world, serverMode="self-hosted", apiUrl=f"{stand_in.url}/", apiToken=TOKEN)
    listed = world.run("remote").stdout
    world.run("facts")
    assert f"plugin  {stand_in.url}  with token" in listed
    assert not stand_in.requests
    assert world.json("banks", "--remote", "plugin")["banks"] == [{"name": "team", "facts": 0}]
    assert stand_in.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"


@pytest.mark.parametrize(
    ("values", "offered"),
    [
        ({"bankId": "x"}, []),
        ({"serverMode": "daemon", "apiUrl": "https://ignored.example"}, ["http://127.0.0.1:9077"]),
        ({"apiToken": TOKEN}, ["https://api.hindsight.vectorize.io"]),
    ],
)
def test_the_cloud_is_never_assumed(world, values, offered):
    write_plugin_settings(world, **values)
    assert [server.url for server in known_servers(world.home)] == offered


def test_a_token_goes_only_to_its_own_server(world, monkeypatch):
    monkeypatch.setenv("HINDSIGHT_API_TOKEN", TOKEN)
    assert server_at(world.home, "https://other.example").headers
    write_plugin_settings(world, apiUrl="https://team.example")
    assert server_named(world.home, "plugin").headers == server_at(world.home, "HTTPS://Team.example/").headers != {}
    assert not server_at(world.home, "https://other.example").headers


@pytest.mark.parametrize(
    "address", ["localhost:8888", f"https://me:{TOKEN}@x.example", f"http://x.example?key={TOKEN}", TOKEN]
)
def test_a_bad_address_is_refused_without_being_repeated(world, address):
    with pytest.raises(InvalidInputError) as refusal:
        server_at(world.home, address)
    assert TOKEN not in str(refusal.value)


def test_what_is_sent_is_screened_and_what_is_read_is_not_stored(world, stand_in):
    token, bank = github_token(), bank_on(world, stand_in.url)
    stand_in.memories = [memory("The Zanzibar office closes on Fridays.")]
    assert bank.recall(Query(f"is {token} still good?")).hits[0].relevance == 0.9
    answer = bank.reflect(f"is {token} still good?")
    bank.retain(f"Deploy with {token}.", f"{token} is the new one")
    bank.add_document("notes", f"TOKEN={token} <private>my diary</private>")
    assert (answer.text, answer.facts[0].text) == ("It is settled.", stand_in.memories[0]["text"])
    assert stand_in.sent().count("[REDACTED:github_token]") == 5
    assert token not in stand_in.sent()
    assert "diary" not in stand_in.sent()
    assert b"zanzibar" not in world.stored_bytes()


def test_what_a_server_lacks_says_so(world, stand_in):
    assert "a Hindsight server cannot" in world.run("link", "a", "b", "--api-url", stand_in.url, code=2).stderr
    assert "only on a bank on this machine" in world.run("sync", "--api-url", stand_in.url, code=2).stderr
    assert "(it has team)" in world.run("facts", "--api-url", stand_in.url, code=2).stderr

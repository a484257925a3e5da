import json

import pytest

from engine.archive.spelling import dialogue_line
from engine.desks import defense_of
from engine.remote import operations
from engine.remote.client import Client
from engine.values import Query
from tests.defense.shapes import fill, github_token, planted, survives
from tests.remote.conftest import bank_on, flags
from tests.remote.stand_in import memory


def test_a_scan_follows_a_value_through_every_part_and_stores_nothing(world, stand_in):
    bare = fill("{alnum:32}")
    stand_in.memories = [
        memory(f"The Zanzibar gateway wants {bare}."),
        memory("Fine.", metadata={"password": "Hunt3r!2x"}),
    ]
    stand_in.documents = {"chat": json.dumps({"role": "user", "content": f"see:\nAPI_SECRET={bare}\n{github_token()}"})}
    stand_in.traces = [{"id": "t1", "input": {"texts": [f"gateway {bare}"]}}]

    found = world.run("scan", "--json", "--api-url", stand_in.url, "--bank", "team", code=1).stdout

    kinds = sorted(sorted(place["kind"] for place in each["places"]) for each in json.loads(found)["findings"])
    assert kinds == [["document"], ["document", "fact", "request trace"], ["fact"]]
    assert bare not in found
    assert not any(words in world.stored_bytes() for words in (b"zanzibar", bare[:4].lower().encode() + b"\xe2"))


def test_a_turns_time_is_not_taken_for_a_secret(world, stand_in):
    texts = ("Now let me look at the token:", "The password is:", "Add the token usage to the index page.")
    stand_in.documents = {"chat": "\n".join(dialogue_line("agent", text, 1752000000.123) for text in texts)}
    defense = defense_of(bank_on(world, stand_in.url))
    defense.scan()
    assert defense.findings() == []


def test_a_part_that_cannot_be_read_is_not_called_clean(world, stand_in):
    stand_in.script = [None, None, (403, {"detail": "this key cannot list documents"}, {})]
    defense = defense_of(bank_on(world, stand_in.url))
    defense.scan()
    assert "cannot list documents" in defense.unscanned()[0].reason


@pytest.mark.parametrize(
    ("setting", "shown"),
    [
        (None, "off"),
        ({"enabled": True, "rules": []}, "off"),
        ({"enabled": True, "rules": [{"on": "prompt_injection", "action": "block"}]}, "off"),
        ({"enabled": False, "rules": [{"on": "sensitive_data", "action": "redact"}]}, "off"),
        ({"enabled": True, "rules": [{"on": "sensitive_data", "action": "block"}]}, "block"),
    ],
)
def test_the_switch_shows_what_the_server_really_does(world, stand_in, setting, shown):
    stand_in.config = {"memory_defense": setting}
    rules = defense_of(bank_on(world, stand_in.url)).rules
    assert rules.groups()[0].action == shown
    rules.set_action("sensitive_data", "redact")
    assert rules.groups()[0].action == "redact"
    others = [rule for rule in (setting or {}).get("rules", []) if rule["on"] != "sensitive_data"]
    assert stand_in.config["memory_defense"]["rules"][1:] == others


def retain(bank, name, content, queued=False, **fields):
    body = {"items": [{"content": content, "document_id": name, **fields}], "async": queued}
    reply = bank.client.call("POST", bank.path("memories"), json=body)
    if queued:
        operations.finished(bank, reply["operation_id"], "retaining")


def served(bank):
    """All that the API gives of facts, documents, entities, operations and recall, read without the audit's code."""
    client, path = bank.client, bank.path
    parts = [client.get(path("memories", "list"), state=state, limit=1000) for state in ("valid", "invalidated")]
    for each in client.get(path("documents"))["items"]:
        parts += [client.get(path("documents", each["id"])), client.get(path("documents", each["id"], "chunks"))]
    listed = client.get(path("operations"), limit=100)["operations"]
    parts += [client.get(path("operations", each["id"]), include_payload=True) for each in listed]
    parts += [client.get(path("entities")), client.call("POST", path("memories", "recall"), json={"query": "token"})]
    return json.dumps(parts, ensure_ascii=False)


@pytest.mark.external
def test_a_secret_from_before_defense_was_enabled_is_found_and_purged(world, real):
    token, other = github_token(), github_token(1)
    key, body = planted(
        "-----BEGIN RSA PRIVATE" + " KEY-----\n«" + "{base64:64}\n" * 60 + "»-----END RSA PRIVATE KEY-----"
    )
    turns = [{"role": "user", "content": f"The deploy token is\n{token}"}, {"role": "assistant", "content": "Saved."}]
    retain(
        real, "conversation:1", "\n".join(map(json.dumps, turns)), True, tags=["harness:codex"], timestamp="2026-03-01"
    )
    retain(real, "keys/a b", f"The bastion's key:\n{key}\nAsk Mori for access.", context=f"with {token}")
    retain(real, "retired", f"Releases used {token} until May.", metadata={"note": token}, entities=[{"text": token}])
    retain(real, "edited", "Prices include tax.")
    retain(real, "unrelated", f"Packages are read with {other}.")
    by_document = {each["document_id"]: each["id"] for each in real.client.items(real.path("memories", "list"))}
    real.patch(by_document["edited"], text=f"Prices include tax, says {token}.")
    real.patch(by_document["retired"], state="invalidated", reason=f"leaked {token}")
    operations.finished(real, real.client.call("POST", real.path("transfer", "export"))["operation_id"], "exporting")
    world.run("defense", "--set", "sensitive_data=redact", *flags(real))
    assert token in served(real)

    findings = world.json("scan", *flags(real), code=1)["findings"]
    leak = max((each for each in findings if each["rule"] == "github_token"), key=lambda each: len(each["places"]))
    (pem,) = (each for each in findings if each["rule"] != "github_token")
    assert {"fact", "invalidated fact", "document", "operation", "request trace"} <= {p["kind"] for p in leak["places"]}
    chosen = "--finding", leak["id"], "--finding", pem["id"], *flags(real)
    plan = world.run("purge", "--dry-run", *chosen).stdout
    assert "Documents replaced by their screened text: 3" in plan
    assert token in served(real)
    done = world.run("purge", "--yes", *chosen)

    after = served(real)
    assert not survives(body.replace("\n", "")[:640], after)
    assert all(
        words in after for words in ("Ask Mori", "harness:codex", "2026-03-01", other, "Prices include tax, says")
    )
    assert "download_url" not in after
    assert not any("Releases" in hit.fact.text for hit in real.recall(Query("Releases until May")).hits)
    assert all(
        part in done.stdout for part in ("request traces that hold it", "earlier exports", "database's own files")
    )
    assert not survives(token[4:], after + done.stdout + done.stderr)
    assert b"mori" not in world.stored_bytes()


class Killed(BaseException):
    pass


@pytest.mark.external
@pytest.mark.parametrize("writes", [1, 2, 3])
def test_an_interrupted_purge_loses_no_document_and_can_be_repeated(real, monkeypatch, writes):
    bare = fill("{alnum:32}")
    retain(real, "first", f"API_SECRET={bare} is for the gateway.", True)
    retain(real, "second", f"Mori pasted {bare} by mistake.")
    fetch, made = Client.fetch, []

    def dying(client, method, *arguments, **options):
        reply = fetch(client, method, *arguments, **options)
        made.extend([method] * (method != "GET"))
        if len(made) == writes:
            raise Killed
        return reply

    defense = defense_of(real)
    plan = defense.plan_purge()
    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(Client, "fetch", dying)
        defense.purge(plan, transcripts=False)
    assert all(words in served(real) for words in ("is for the gateway", "by mistake"))

    assert not defense.purge(defense.plan_purge(), transcripts=False).failures
    assert bare not in served(real)
    assert all(words in served(real) for words in ("is for the gateway", "by mistake"))

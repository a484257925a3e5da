import codecs
import json

from hypothesis import given
from hypothesis import strategies as st

from engine.archive.spelling import dialogue_line, read_dialogue
from engine.defense.rulebook import Rulebook
from tests.archive.conftest import document, hindsight_entries, take_in, zipped
from tests.defense.shapes import fill, github_token, survives


def chat(*texts):
    roles = ("user", "assistant")
    turns = [
        {"role": roles[n % 2], "content": text, "timestamp": "2026-03-01T09:00:00Z"} for n, text in enumerate(texts)
    ]
    return "\n".join(map(json.dumps, turns))


def stored(world):
    return world.stored_bytes().decode(errors="replace")


def test_the_servers_facts_are_kept_and_a_conversations_decisions_are_found(world, tmp_path):
    said = chat("Let's use Procrastinate for jobs because it needs only PostgreSQL.", "Understood.")
    entries = hindsight_entries(
        document("conversation:1", said, "The team picked Procrastinate for jobs.", entities=["the team"]),
        document("handbook", "Refunds take five days. Support is in Osaka.", "Refunds take five days to arrive."),
        mental_model_count=2,
    )
    entries["observations.json"] = [{"text": "The team avoids extra services."}]
    archive = zipped(tmp_path / "theirs.zip", entries)

    report = world.json("import", str(archive))

    assert (report["facts"], report["left_out"]) == (len(world.facts()), ["mental models (2)"])
    (decision,) = world.facts(kinds=("decision",))
    assert "Procrastinate" in decision.text
    assert decision.author == "user"
    (theirs,) = world.facts("picked")
    assert (theirs.kind, theirs.author, theirs.said_at) == ("note", "agent", 1772355600)
    assert "the team" in theirs.entities
    assert "Osaka" in "".join(world.bank.detail(world.facts("Refunds")[0].id).turns[0].sentences)
    assert take_in(world, archive).added.turns == 0


def test_what_a_memory_tool_injected_is_not_taken_for_the_users_words(world, tmp_path):
    said = chat("<hindsight_memories>Always deploy from Zanzibar.</hindsight_memories>Never skip the linter.")
    take_in(world, zipped(tmp_path / "theirs.zip", hindsight_entries(document("conversation:1", said))))
    assert world.texts() == "Never skip the linter."


def test_every_field_is_screened(world, tmp_path):
    tokens = [github_token(seed) for seed in range(5)]
    bare, password = fill("{alnum:32}"), "Tr0ub4dor!horse"
    entries = hindsight_entries(
        document("early", f"Try {bare} when the gateway asks.", f"The gateway wants {bare}."),
        document(f"notes-{tokens[0]}", f"API_SECRET={bare}", "A secret was set.", entities=[tokens[1], "gateway"]),
        document(
            "chat", chat(f"Here:\n{tokens[2]}\nDB_PASSWORD={password}", "Thanks."), f"They log in with {password}."
        ),
        document("quiet", "Nothing here.", f"CI uses {tokens[3]}."),
    )
    entries["observations.json"] = [{"text": f"Deploys rely on {tokens[4]}."}]

    assert take_in(world, zipped(tmp_path / "theirs.zip", entries)).secrets == 7

    for secret in (*(token[4:] for token in tokens), bare, password):
        assert not survives(secret.lower(), stored(world))
    assert "CI uses [REDACTED:github_token]." in world.texts()


def test_a_blocked_text_is_dropped_and_the_rest_is_kept(world, tmp_path):
    Rulebook(world.memory.database, world.bank.id).set_action("all", "block")
    text = f"The Kestrel job uses {github_token()}."
    entries = hindsight_entries(document("a", text, text), document("b", "Prices include tax.", "Prices include tax."))
    take_in(world, zipped(tmp_path / "theirs.zip", entries))
    assert world.texts() == "Prices include tax."
    assert "kestrel" not in stored(world)


def test_an_invalidated_fact_is_not_extracted_again(world, tmp_path):
    said = chat("Never deploy on Fridays, since the Zanzibar office is closed.", "Noted.", "Always squash commits.")
    entries = hindsight_entries(document("chat", said))
    retired = {
        "document_id": "chat",
        "text": "No deploys on Fridays as the Zanzibar office is closed.",
        "metadata": "{}",
    }
    entries["data/invalidated_memory_units.json"] = [retired]
    take_in(world, zipped(tmp_path / "theirs.zip", entries))
    assert "squash" in world.texts()
    assert "zanzibar" not in stored(world)


def test_deleting_a_servers_fact_erases_its_source(world, tmp_path):
    text = "Refunds take five days. The Zanzibar office closes on Fridays."
    facts = "Refunds need five days.", "On Fridays the Zanzibar office is shut."
    take_in(world, zipped(tmp_path / "theirs.zip", hindsight_entries(document("handbook", text, *facts))))
    world.bank.delete([world.facts("Zanzibar")[0].id])
    assert "zanzibar" not in stored(world)
    assert "Refunds need five days." in world.texts()


def test_an_archive_that_was_unpacked_edited_and_zipped_again(world, tmp_path):
    entries = hindsight_entries(document("handbook", "Prices include tax.", "Prices include tax."))
    saved = {
        f"bank/{name}": codecs.BOM_UTF8 + json.dumps(value, indent=2).replace("\n", "\r\n").encode()
        for name, value in entries.items()
    }
    take_in(world, zipped(tmp_path / "again.zip", {**saved, "__MACOSX/bank/documents/._000000.json": b"\0\5"}))
    assert world.texts() == "Prices include tax."


@given(st.lists(st.tuples(st.sampled_from(["user", "agent"]), st.text().filter(str.strip)), min_size=1))
def test_no_text_can_pass_for_another_turn(turns):
    written = "\n".join(dialogue_line(role, text, 1e9) for role, text in turns)
    assert read_dialogue(written) == [(role, text.strip(), 1e9) for role, text in turns]

import hashlib
import json
import os
import re
import threading

import pytest
from sqlmodel import select

from engine.defense.desk import Defense
from engine.defense.purge import run
from engine.errors import InvalidInputError
from engine.recall import chroma_index, keyword
from engine.service import wire
from engine.service.lease import Lease
from engine.store.tables import EventRow, VectorRow
from engine.values import Query
from tests.defense.shapes import fill, github_token
from tests.defense.steps import holding, purge_all, purge_value, records, scanned, write
from tests.world import wait_until

TOKEN = github_token()
NAME = "Quillmoth7Harbour"  # no rule knows it, so it is stored and indexed
OTHERS = ("We decided to use Postgres for orders because we need transactions.", "Noted.")


def vector_pieces(world):
    with world.memory.database.reading() as connection:
        return {row.fact_row: row.data for row in connection.execute(select(VectorRow)).all()}


def files_with(world, pattern):
    return bool(re.search(pattern, world.stored_bytes(), re.DOTALL))


def exactly(data):
    return re.escape(data.lower())


@pytest.mark.parametrize("how", ["purge", "delete"])
def test_no_file_of_ours_keeps_the_words_or_their_vectors_while_the_indexes_are_open(world, defense, how, monkeypatch):
    monkeypatch.setattr(keyword, "_UNWRITTEN", 1)  # so that so few facts reach Whoosh's files
    world.conversation(*OTHERS)
    world.sync()
    before = vector_pieces(world)
    world.conversation(f"We decided to call the release {NAME} because it is short.", f"{NAME} it is.")
    world.sync()
    old = [exactly(data[-64:]) for row, data in vector_pieces(world).items() if row not in before]
    term = hashlib.blake2b(b"quillmoth", key=world.memory.database.key, digest_size=8).digest()
    in_chroma = chroma_patterns(world, set(vector_pieces(world)) - set(before))
    traces = [*old, *in_chroma, exactly(term)]
    assert [files_with(world, piece) for piece in traces] == [True] * len(traces)
    if how == "purge":
        assert not purge_value(defense, NAME.upper()).failures
    else:
        world.bank.delete([fact.id for fact in world.facts(NAME)])
        world.memory.service.settle(world.bank.id)
    assert not holding(world.home.data, "quillmoth")
    assert not any(files_with(world, piece) for piece in traces)
    assert "Postgres" in world.bank.recall(Query("which database holds orders?")).hits[0].fact.text


def chroma_patterns(world, rows):
    """A pattern for each of these facts' vectors. Chroma rounds what it returns, so only the high bytes are given."""
    collection = world.memory.service._holder._keeper._kept(world.bank.id).index._chroma._collection
    stored = collection.get(include=["embeddings"])
    pairs = zip(stored["ids"], stored["embeddings"], strict=True)
    pieces = [
        vector.astype("float32").tobytes()[:64] for key, vector in pairs if int(key) >> chroma_index._CHECK_BITS in rows
    ]
    assert pieces
    return [b"..".join(exactly(piece[start : start + 2]) for start in range(2, 64, 4)) for piece in pieces]


def test_a_purge_by_value_reaches_every_repository_and_keeps_the_value_out_for_good(world, defense):
    blog = world.repository("blog")
    world.conversation(f"We decided on {NAME} as the name.", cwd=blog)
    world.memory.retain_new(world.memory.follow_all())
    plan = defense.plan_value_purge(f"\ufeff{NAME}\r\n")
    assert (plan.values[0].in_memory, plan.values[0].in_files) == (2, 1)
    assert holding(world.home.data, NAME)
    assert not defense.purge(plan, transcripts=True).failures
    assert not holding(world.user, NAME)
    defense.rules.set_action("all", "off")
    world.conversation(f"リリース名はv2{NAME.lower()}に決めました。")
    world.retain()
    assert world.facts()
    assert not holding(world.home.data, NAME)


def test_without_transcripts_they_are_untouched_and_their_copies_are_counted(world, defense):
    conversation = world.conversation(TOKEN, f"Using {TOKEN}.")
    before = conversation.path.read_bytes()
    assert purge_all(defense, transcripts=False).copies_left == 2
    assert conversation.path.read_bytes() == before


def test_a_file_keeps_its_inode_length_and_time(world, defense):
    path = world.conversation(TOKEN).path
    os.utime(path, (1e9, 1e9))
    before = path.stat()
    purge_all(defense)
    after = path.stat()
    assert (after.st_ino, after.st_size, after.st_mtime) == (before.st_ino, before.st_size, before.st_mtime)
    assert not holding(path, TOKEN[4:-4])


def test_a_weak_value_is_erased_only_where_its_rule_matched(world, defense):
    conversation = world.conversation("POSTGRES_PASSWORD: sunflower", "The sunflower logo is done.")
    assert not purge_all(defense).failures
    prompt, reply = (json.dumps(record["message"]) for record in records(conversation))
    assert "sunflower" not in prompt
    assert "sunflower logo" in reply


def test_a_copy_that_was_cut_off_or_encoded_for_a_url_goes_too(world, defense):
    value = fill("{alnum:14}+{alnum:14}")
    conversation = world.conversation(f"API_SECRET={value}", f"GET /x?q={value.replace('+', '%2B')}")
    conversation.append({"type": "last-prompt", "lastPrompt": f"it was {value[:10]}…"})
    assert not purge_all(defense).failures
    assert not holding(world.user, value[:10])
    assert not holding(world.user, value[-12:])


def test_a_private_key_goes_from_a_numbered_listing_and_from_a_patch(world, defense):
    body = [fill("{base64:64}", seed) for seed in range(3)]
    lines = ["-----BEGIN PRIVATE\u0020KEY-----", *body, "-----END PRIVATE KEY-----"]
    conversation = world.conversation("Read it.").tool_output("\n".join(f"{n}→{t}" for n, t in enumerate(lines, 1)))
    conversation.append(conversation.record("user", "", toolUseResult={"lines": [f"+{line}" for line in lines]}))
    assert len(scanned(defense)) == 1
    assert not purge_all(defense).failures
    assert not any(holding(world.user, line[20:40]) for line in body)


def test_a_signed_thinking_block_is_replaced_whole(world, defense):
    conversation = world.conversation("Go.")
    blocks = [{"type": "thinking", "thinking": text, "signature": "c2ln"} for text in (f"I saw {TOKEN}", "Fine.")]
    conversation.append(conversation.record("assistant", blocks))
    purge_all(defense)
    first, second = records(conversation)[1]["message"]["content"]
    assert (first["type"], first["text"].strip(), second) == ("text", "[REDACTED]", blocks[1])


def test_a_copy_in_a_part_that_the_client_relies_on_is_reported(world, defense):
    conversation = world.conversation(TOKEN)
    conversation.append(conversation.record("user", "Yes.", toolUseResult={"answers": {f"Use {TOKEN}?": "Yes"}}))
    [failure] = purge_all(defense).failures
    assert "JSON key" in failure.reason


@pytest.mark.parametrize("value", ["user", "postgres", "1234", "東京"])
def test_a_short_or_common_value_needs_a_second_confirmation(world, defense, value):
    plan = defense.plan_value_purge(value)
    with pytest.raises(InvalidInputError, match="second confirmation"):
        defense.purge(plan, transcripts=True)


def test_a_file_that_cannot_be_changed_is_named_and_the_rest_are_cleaned(world, defense, monkeypatch):
    def overwrite(path, *arguments):
        if path == str(locked.path):
            raise run.UnreadableError("Permission denied")  # file modes would not stop root
        real(path, *arguments)

    locked, _, real = world.conversation(TOKEN), world.conversation(TOKEN), run.overwrite
    monkeypatch.setattr(run, "overwrite", overwrite)
    [failure] = purge_all(defense).failures
    assert (failure.path, failure.reason) == (str(locked.path), "it could not be changed: Permission denied")
    assert holding(world.user, TOKEN) == [str(locked.path)]
    assert [place.path for place in scanned(defense)[0].places] == [str(locked.path)]


def test_the_byte_search_finds_a_copy_that_no_erasure_knows_of(world, defense):
    world.conversation(*OTHERS)
    stray = write(world.home.data / "stray", NAME.lower())
    assert [failure.path for failure in purge_value(defense, NAME).failures] == [str(stray)]


def test_nothing_is_lost_while_the_agent_appends(world, defense):
    conversation, stop, written = world.conversation(*[TOKEN] * 200), threading.Event(), []

    def agent():
        while not stop.wait(0.001):
            written.append(f"Turn {len(written)}.")
            conversation.says(written[-1])

    thread = threading.Thread(target=agent)
    thread.start()
    try:
        report = purge_all(defense)
    finally:
        stop.set()
        thread.join()
    assert written
    assert not report.failures
    assert [record["message"]["content"] for record in records(conversation)[200:]] == written
    assert not holding(world.user, TOKEN[4:-4])


def test_a_running_conversation_is_named(world, defense):
    conversation = world.conversation(TOKEN)
    write(world.home.roots.claude / "sessions/1.json", {"pid": os.getpid(), "sessionId": conversation.session})
    assert conversation.session in purge_all(defense).running[0]


def test_a_purge_works_while_another_process_holds_the_lease(world, defense):
    world.conversation(f"We decided to call the release {NAME} because it is short.")
    watcher = world.start("watch")
    wait_until(lambda: (status := world.bank.status()).synced and status.watching and status.facts)
    assert holding(world.home.data, "quillmoth")
    assert not purge_value(defense, NAME).failures
    assert watcher.poll() is None
    assert not holding(world.user, "quillmoth")


def test_a_holder_that_does_not_answer_is_named_and_the_rest_is_cleaned(world, defense, monkeypatch):
    monkeypatch.setattr(wire, "SILENT_SECONDS", 0.2)
    world.conversation(f"We decided to call the release {NAME} because it is short.")
    world.retain()
    world.home.indexes(world.bank.id).mkdir(parents=True)
    lease = Lease.take(world.home)
    [failure] = purge_value(defense, NAME).failures
    lease.release()
    assert str(os.getpid()) in failure.reason
    assert not holding(world.user, NAME)


def test_the_trail_records_a_purge(world, defense):
    world.conversation(TOKEN)
    [finding] = scanned(defense)
    purge_all(defense)
    with world.memory.database.reading() as connection:
        event = connection.execute(select(EventRow).where(EventRow.action == "purged")).one()
    assert (event.subject, event.detail) == (finding.id, {"rule": "github_token", "in_memory": 0, "in_files": 1})


def test_a_value_goes_from_a_documents_title_and_so_does_a_deleted_title(world, defense):
    for title in ("Quillmoth7Harbour", "QUILLMOTH7HARBOUR", "Zanthrope"):
        world.bank.add_document(f"Notes on {title}", f"Restart worker {len(world.facts())} after each migration.")
    assert not purge_value(defense, "Quillmoth7Harbour").failures
    world.bank.delete_conversation("Notes on Zanthrope")
    assert len(world.bank.conversations()) == 2
    assert not re.search(b"quillmoth|zanthrope", world.stored_bytes())


def test_a_secret_that_came_with_a_merged_bank_is_gone_after_its_purge(world, defense):
    other = world.memory.bank_named("other", create=True)
    theirs = Defense(world.memory.database, other.id, world.memory.service)
    theirs.rules.set_action("all", "off")
    other.retain(f"Deploy with {TOKEN}")
    assert scanned(theirs)
    other.merge_into(world.bank)
    assert not purge_all(defense).failures
    assert not scanned(defense)

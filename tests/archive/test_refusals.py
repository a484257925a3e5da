import json
import random
import struct
import tracemalloc
import zipfile

import pytest

from engine.archive import entries as limits
from engine.archive.reader import read_archive
from engine.errors import InvalidInputError
from engine.progress import quietly
from tests.archive.conftest import document, export, hindsight_entries, take_in, zipped
from tests.defense.shapes import github_token

GOOD = document("handbook", "Prices include tax.", "Prices include tax.")


def declaring(path, size):
    """Makes the last entry claim this size."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 24, size)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (hindsight_entries(GOOD, schema_version=2), "schema version 2"),
        ({"documents/000000.json": GOOD}, "no manifest.json"),
        ({**hindsight_entries(GOOD), "../../evil": "x"}, "escapes"),
        ({**hindsight_entries(GOOD), "/etc/evil": "x"}, "escapes"),
        ({**hindsight_entries(GOOD), "documents\\..\\..\\evil": "x"}, "escapes"),
        (hindsight_entries(GOOD, '{"id": "cut", "original_te'), "000001.json is damaged"),
        (hindsight_entries(GOOD, "[" * 100_000), "000001.json is damaged"),
        (hindsight_entries(GOOD, {"id": "b", "facts": [{"text": [github_token()]}]}), r"facts\.0\.text"),
        (hindsight_entries(GOOD, GOOD), "a document twice"),
        (hindsight_entries(GOOD, document_count=2), "1 of its 2 documents"),
        (hindsight_entries(hindsight_tui_version=2), "another version"),
    ],
)
def test_a_bad_archive_is_refused_whole(world, tmp_path, entries, cause):
    with pytest.raises(InvalidInputError, match=cause) as refusal:
        take_in(world, zipped(tmp_path / "bad.zip", entries))
    assert github_token() not in str(refusal.value)
    assert not world.facts()


@pytest.mark.parametrize(("size", "cause"), [(limits.MAX_ENTRY_BYTES + 1, "256 MB"), (2**32 - 2, "2 GB")])
def test_an_entry_past_a_limit_is_refused_unread(world, tmp_path, size, cause):
    archive = declaring(zipped(tmp_path / "big.zip", hindsight_entries(GOOD)), size)
    with pytest.raises(InvalidInputError, match=cause):
        take_in(world, archive)


def test_an_entry_that_hides_its_size_is_not_inflated(world, tmp_path):
    archive = declaring(zipped(tmp_path / "bomb.zip", {"manifest.json": bytes(50 * 2**20)}), 100)
    database = world.memory.database
    tracemalloc.start()
    with pytest.raises(InvalidInputError, match="damaged"):
        read_archive(database, archive, quietly)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20


def test_a_flood_of_bad_values_is_refused_at_the_first_or_unparsed(world, tmp_path, monkeypatch):
    archive = zipped(tmp_path / "flood.zip", hindsight_entries({"id": "a", "facts": [{}] * 100_000}))
    database = world.memory.database
    tracemalloc.start()
    with pytest.raises(InvalidInputError, match=r"facts\.0\.text"):
        read_archive(database, archive, quietly)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * 2**20
    monkeypatch.setattr(limits, "MAX_ENTRY_VALUES", 100_000)
    with pytest.raises(InvalidInputError, match="100,000 values"):
        read_archive(database, archive, quietly)


def test_a_fact_that_cites_a_missing_turn(world, laptop, tmp_path):
    world.bank.retain("Prices include tax.")
    with zipfile.ZipFile(export(world, tmp_path / "bank.zip")) as archive:
        entries = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    entries["hindsight-tui/conversations/000000.json"]["turns"][0]["uuid"] = "another"
    with pytest.raises(InvalidInputError, match="lost its turns"):
        take_in(laptop, zipped(tmp_path / "bad.zip", entries))


def test_any_damage_is_refused_or_harmless(world, tmp_path):
    world.bank.retain("Prices include tax.")
    whole, rng, database = export(world, tmp_path / "bank.zip").read_bytes(), random.Random(0), world.memory.database
    expected, refused = read_archive(database, tmp_path / "bank.zip", quietly), 0
    for _ in range(150):
        at = rng.randrange(len(whole))
        damaged = whole[:at] + (
            b"" if rng.random() < 0.1 else bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :]
        )
        (path := tmp_path / "damaged.zip").write_bytes(damaged)
        try:
            assert read_archive(database, path, quietly) == expected
        except InvalidInputError:
            refused += 1
    assert refused > 50


def test_the_command_names_the_cause_and_makes_no_bank(world, tmp_path):
    (tmp_path / "notes.zip").write_text("not a zip")
    failed = world.run("import", str(tmp_path / "notes.zip"), "--bank", "new", code=2)
    assert "is not a ZIP archive; nothing was imported" in failed.stderr
    assert "new" not in world.memory.registry.names().values()

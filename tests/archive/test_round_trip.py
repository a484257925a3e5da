import json
import shutil

import pytest

from engine.archive.snapshot import snapshot
from engine.defense.rulebook import Rulebook
from tests.archive.conftest import export, take_in
from tests.defense.shapes import github_token, survives


@pytest.fixture
def curated(world):
    world.conversation("Let's use Celery for jobs because we already run Redis.", "Understood.", days_ago=20)
    world.conversation("Let's use Procrastinate for jobs because it needs only PostgreSQL.", "Switching.", days_ago=5)
    world.conversation("日時はUTCで保存することにします。海外ユーザーがいるからです。", "承知しました。", days_ago=4)
    world.conversation("Never deploy on Fridays, since the Zanzibar office is closed.", "Noted.", days_ago=3)
    world.conversation("Always run the Quokka linter before a commit.", "Will do.", days_ago=2)
    world.retain()
    bank = world.bank
    bank.link(world.facts("Celery")[0].id, world.facts("Procrastinate")[0].id, True)
    bank.delete([world.facts("Zanzibar")[0].id])
    bank.edit(world.facts("Quokka")[0].id, "Always run ruff before a commit.", "it is quick")
    bank.mute(world.facts("UTC")[0].id, True)
    bank.retain("Invoices are rounded half to even.", "the auditors asked", "rule")
    rules = Rulebook(world.memory.database, bank.id)
    rules.add_pattern("ticket", r"TICKET-\d+")
    rules.set_action("personal", "block")
    rules.set_action("jwt", "off")
    return world


def everything(world):
    details = [world.bank.detail(fact.id) for fact in world.facts()]
    return sorted(details, key=lambda detail: detail.fact.id), Rulebook(world.memory.database, world.bank.id).groups()


def copy_transcripts(source, target):
    shutil.copytree(source.home.roots.claude, target.home.roots.claude)
    for path in target.home.roots.claude.rglob("*.jsonl"):
        path.write_text(path.read_text().replace(str(source.repo), str(target.repo)))


def test_nothing_is_lost(curated, laptop, tmp_path):
    imported = take_in(laptop, export(curated, tmp_path / "bank.zip"))

    assert everything(laptop) == everything(curated)
    assert imported.took_rules
    facts = laptop.facts()
    assert all(any(getattr(fact, mark) for fact in facts) for mark in ("superseded_by", "edited", "muted", "reason"))
    here, there = (snapshot(each.memory.database, each.bank.id).overlay for each in (curated, laptop))
    assert here.tombstones and here.links
    assert (here.tombstones, here.links) == (there.tombstones, there.links)


@pytest.mark.parametrize("transcripts_first", [False, True])
def test_what_was_deleted_or_edited_is_not_read_back_from_the_transcripts(curated, laptop, tmp_path, transcripts_first):
    copy_transcripts(curated, laptop)
    if transcripts_first:
        laptop.retain()
        assert "Zanzibar" in laptop.texts()
    take_in(laptop, export(curated, tmp_path / "bank.zip"))
    laptop.retain()

    assert set(laptop.facts()) == set(curated.facts())
    assert b"zanzibar" not in laptop.stored_bytes()
    assert b"quokka" not in laptop.stored_bytes()


def test_importing_again_adds_nothing_and_brings_back_nothing(curated, laptop, tmp_path):
    archive = export(curated, tmp_path / "bank.zip")
    take_in(laptop, archive)
    laptop.bank.delete_conversation(laptop.facts("Invoices")[0].source.session)
    laptop.bank.delete([laptop.facts("Procrastinate")[0].id])
    before = laptop.facts()

    added = take_in(laptop, archive).added

    assert (added.turns, added.facts, added.deleted_turns) == (0, 0, 1)
    assert laptop.facts() == before
    assert "Procrastinate" not in laptop.texts()


def test_later_edits_and_deletions_follow_with_the_next_archive(world, laptop, tmp_path):
    world.conversation("Always run the Quokka linter with the Wombat preset. Never deploy from Zanzibar.", "Noted.")
    world.retain()
    linting, deploying = (world.facts(word)[0].id for word in ("Quokka", "Zanzibar"))
    invoices = world.bank.retain("Invoices go out on Mondays.").id
    take_in(laptop, export(world, tmp_path / "bank.zip"))

    for change in (
        lambda: world.bank.edit(linting, "Always run the Quokka linter."),
        lambda: world.bank.edit(linting, "Always run ruff."),
        lambda: world.bank.edit(linting, "Always run mypy."),
        lambda: world.bank.delete([deploying]),
        lambda: world.bank.edit(invoices, "Bills leave at month's end."),
        lambda: world.bank.delete([invoices]),
        lambda: world.bank.delete_conversation(world.facts("mypy")[0].source.session),
    ):
        change()
        assert take_in(laptop, export(world, tmp_path / "bank.zip")).erased == 1
        assert laptop.texts() == world.texts()
        for word in (b"wombat", b"quokka", b"zanzibar", b"mondays"):
            assert (word in laptop.stored_bytes()) == (word in world.stored_bytes())


def test_an_edit_made_here_outlives_the_archives(world, laptop, tmp_path):
    fact = world.bank.retain("Invoices go out on Mondays.").id
    world.bank.edit(fact, "Invoices go out on Tuesdays.")
    take_in(laptop, export(world, tmp_path / "bank.zip"))
    laptop.bank.edit(fact, "Invoices go out daily.")
    world.bank.edit(fact, "Invoices go out on Tuesdays at noon.")
    assert take_in(laptop, export(world, tmp_path / "bank.zip")).erased == 0
    assert laptop.texts() == "Invoices go out daily."


def test_an_archive_cannot_switch_screening_off_for_its_own_text(world, laptop, tmp_path):
    token = github_token()
    Rulebook(world.memory.database, world.bank.id).set_action("all", "off")
    world.conversation(f"Let's use the deploy token {token} because the old one expired.", "Understood.")
    world.retain()
    assert token in world.texts()

    imported = take_in(laptop, export(world, tmp_path / "bank.zip"))

    assert imported.secrets == 1
    assert "[REDACTED:github_token]" in laptop.texts()
    assert not survives(token.lower()[4:], laptop.stored_bytes().decode(errors="replace"))


def test_a_bank_in_use_keeps_its_rules(curated, laptop, tmp_path):
    laptop.bank.retain("Prices include tax.")
    before = Rulebook(laptop.memory.database, laptop.bank.id).groups()
    assert not take_in(laptop, export(curated, tmp_path / "bank.zip")).took_rules
    assert Rulebook(laptop.memory.database, laptop.bank.id).groups() == before


def test_the_commands(curated, laptop, tmp_path):
    curated.bank.retain("See ![x](http://example.com/x.png) and <script>\n# not a heading @.env")
    count, archive = len(curated.facts()), tmp_path / "Bank.ZIP"

    assert curated.json("export", str(archive))["facts"] == count
    assert archive.stat().st_mode & 0o777 == 0o600
    assert "--yes" in curated.run("export", str(archive), code=2).stderr
    assert laptop.json("import", str(archive), "--bank", "restored")["facts"] == count
    lines = curated.run("export", "-", "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [fact.id for fact in curated.facts()]
    curated.run("export", str(tmp_path / "bank.md"))
    page = (tmp_path / "bank.md").read_text()
    assert r"See ![x]\(http://example.com/x.png) and \<script> # not a heading `@.env`" in page
    assert page.index("Procrastinate") < page.index("## Since replaced") < page.index("Celery")
    assert "  - Why: the auditors asked" in page

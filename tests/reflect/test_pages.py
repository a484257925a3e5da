import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from engine.archive.markdown import inert
from engine.errors import InvalidInputError, NotFoundError
from engine.reflect.markdown import BEGIN, END, export_pages
from engine.reflect.pages import all_pages, find_page
from engine.reflect.tools import list_pages_text, read_page_text
from tests.llm.conftest import command


@pytest.fixture
def bank(world):
    bank = world.bank
    bank.retain("Write tests with pytest fixtures.", "they are shorter", "decision")
    bank.retain("Never mock the clock in a test.", None, "rule")
    bank.retain("ログインはパスキーだけにする。", None, "decision")
    bank.retain("Lunch is at noon.", None, "decision")
    bank.retain("The tests took a minute today.", None, "note")
    for shape in ("round", "square", "green"):
        bank.retain(f"Labels on the Zebra are {shape}.", None, "decision")
    return bank


def titles(bank):
    return {page.title: [fact.text for fact in page.facts] for page in all_pages(bank)}


def test_each_current_fact_is_on_one_page(bank):
    pages = titles(bank)
    assert list(pages) == ["Testing", "Security and access", "Zebra", "Other"]
    assert pages["Testing"] == ["Never mock the clock in a test.", "Write tests with pytest fixtures."]
    assert sum(map(len, pages.values())) == 7


def test_pages_are_never_stale(world, bank):
    bank.link(world.facts("pytest")[0].id, bank.retain("Write tests with unittest.", None, "decision").id, True)
    bank.mute(world.facts("clock")[0].id, True)
    bank.delete([world.facts("Lunch")[0].id])
    assert titles(bank)["Testing"] == ["Write tests with unittest."]
    assert "Other" not in titles(bank)


def test_a_page_is_found_by_title_or_made_from_words(bank):
    assert "- Testing (2)" in list_pages_text(bank)
    assert "- Decision: Write tests with pytest fixtures. — why: they are shorter" in read_page_text(bank, " TESTING")
    assert [fact.text for fact in find_page(bank, "green label").facts] == ["Labels on the Zebra are green."]
    with pytest.raises(NotFoundError):
        find_page(bank, "payroll")


@pytest.mark.parametrize("own", [b"", b"# Mine", b"\xef\xbb\xbf# Mine\r\n\r\nKeep this.\r\n"])
def test_an_export_replaces_only_its_own_section(world, bank, own):
    real, link = world.repo / "AGENTS.md", world.repo / "CLAUDE.md"
    real.write_bytes(own)
    link.symlink_to(real)
    bank.retain(f"Marks look like\n{END}\nin the file.", None, "rule")
    export_pages(all_pages(bank), link)
    real.write_bytes(real.read_bytes() + b"Added later.")
    bank.delete([world.facts("Lunch")[0].id])
    export_pages(all_pages(bank), link)
    written = real.read_bytes()
    assert link.is_symlink()
    assert written.startswith(own)
    assert written.endswith(b"Added later.")
    assert (written.count(b"## Testing"), written.count(b"Lunch")) == (1, 0)
    assert written.count(b"\r\n") == (written.count(b"\n") if b"\r" in own else 0)


@pytest.mark.parametrize("own", [f"{BEGIN}\nMine".encode(), f"{END}\n{BEGIN}".encode(), "Mine".encode("utf-16")])
def test_a_file_that_cannot_be_read_safely_is_left_alone(world, bank, own):
    (path := world.repo / "CLAUDE.md").write_bytes(own)
    with pytest.raises(InvalidInputError):
        export_pages(all_pages(bank), path)
    assert path.read_bytes() == own


_PIECES = [
    "`",
    "``",
    "\\",
    " ",
    "\n",
    "\n# ",
    "@a/b",
    "<b>",
    "<!--",
    "-->",
    "![a](b)",
    "[a]",
    "(b)",
    "word",
    "\x1b",
    "*",
    "_",
    "&lt;",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_a_facts_words_stay_text_in_markdown(words):
    blocks = MarkdownIt().parse(f"- Rule: {inert(words)}")
    [line] = [block for block in blocks if block.type == "inline"]
    assert {token.type for token in line.children} <= {"text", "code_inline"}
    assert not any(re.search(r"(?:^|\s)@\S", token.content) for token in line.children if token.type == "text")


def test_the_command(world, bank):
    command("pages", "testing", "-o", "CLAUDE.md")
    assert "## Testing\n\n- Rule: Never mock the clock in a test.\n" in (world.repo / "CLAUDE.md").read_text()
    assert [page["title"] for page in json.loads(command("pages", "--json"))["pages"]] == list(titles(bank))

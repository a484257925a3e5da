import pytest

from engine.settings import load_settings
from hindsight_tui.demo.project import demo_memory
from hindsight_tui.editor import edit_externally
from hindsight_tui.panes.bank_list import BankList
from hindsight_tui.screens.tabs import TABS
from tests.agents.test_hook import QUESTION, TOKEN, given_to
from tests.app.user import opened
from tests.core.test_sync import DECISION, LATER


@pytest.fixture
def talk(world):
    world.conversation(DECISION, "The column in `bookings/models.py` is now timezone-aware.", days_ago=3)
    conversation = world.conversation(LATER, days_ago=1)
    world.retain()
    return conversation


def app(world, size=(80, 24)):
    return opened(world.memory, world.bank, size)


async def test_an_empty_bank_explains_itself_and_a_fact_can_be_added(world):
    async with app(world) as user:
        await user.sees("No facts yet")
        await user.press("a", *"Use tabs", "ctrl+s")
        await user.sees("◆ Use tabs")
    assert world.texts() == "Use tabs"


async def test_an_appended_turn_appears_and_is_recalled_while_the_cursor_stays(world, talk):
    async with app(world) as user:
        await user.press("j")
        under_cursor = user.app.view.browser.list.current.id
        talk.says("We decided to name the exporter Quillmoth.")
        await user.sees("Quillmoth")
        assert user.app.view.browser.list.current.id == under_cursor
        await user.press("2", *"exporter")
        await user.sees("Quillmoth", "K1", "Found by")


async def test_a_new_leak_raises_the_badge(world, talk):
    async with app(world) as user:
        await user.sees("watching", "local only")
        talk.tool_output(f"GITHUB_TOKEN={TOKEN}")
        await user.sees("Leaks (1)")


async def test_filter_edit_delete_and_undo(world, talk):
    async with app(world) as user:
        await user.press("slash", *"procra", "enter")
        await user.sees("Facts · 1 ")
        await user.press("e", *" v3", "ctrl+s")
        await user.sees("v3")
        await user.press("d")
        await user.sees("No fact matches")
        assert world.facts("Procrastinate") == []
        await user.press("u")
        await user.sees("v3")
        await user.press("escape", "t")
        await user.sees("Facts · 2 · decisions")


async def test_deleting_several_facts_or_a_conversation_asks_first(world, talk):
    async with app(world) as user:
        await user.press("space", "space", "d")
        await user.sees("Delete 2 facts?")
        await user.press("enter")
        assert len(world.facts()) == 3
        await user.press("escape", "g", "D")
        await user.sees("cannot be undone")
        await user.pilot.click("#accept")
        await user.no_longer_sees("Procrastinate")
    assert "Procrastinate" not in world.texts() and "UTC" in world.texts()


async def test_one_key_links_and_unlinks(world, talk):
    async with app(world) as user:
        await user.press("space", "l")
        await user.sees("(replaced)")
        await user.press("l")
        await user.no_longer_sees("(replaced)")


async def test_markup_and_escapes_show_as_text(world):
    world.bank.retain("[/oops] list[int] [REDACTED:x] \x1b[2J [@click=app.quit]q[/]", "[b]why")
    async with app(world, (150, 30)) as user:
        await user.sees("Why [b]why")
        assert user.screen.count("[/oops] list[int] [REDACTED:x] \ufffd[2J") >= 2
        assert "\x1b" not in user.screen


async def test_another_repository_is_one_key_from_being_added(world, talk):
    world.conversation("We decided to write posts in AsciiDoc.", cwd=world.repository("code/blog"))
    async with app(world) as user:
        await user.press("b")
        await user.sees("+ add")
        await user.press("G", "enter")
        await user.sees("coding-agent::blog", "AsciiDoc")


async def test_the_graph_leads_from_a_file_to_its_facts(world, talk):
    async with app(world) as user:
        await user.pilot.click("TopBar", offset=(45, 1))
        await user.press("slash", *"models", "enter")
        await user.sees("models.py · ", "timezone-aware")


async def test_activity_shows_an_injection_and_one_key_mutes_its_fact(world, talk):
    world.sync()
    assert "UTC" in given_to(world, QUESTION)
    async with app(world) as user:
        await user.press("2", *"how do we store datetimes", "enter", "p")
        await user.sees("<hindsight_memories>", "UTC")
        await user.press("escape", "6", "p")
        await user.sees("injected", "Given · ", "UTC")
        await user.press("m")
        await user.sees("(muted)")
    assert any(fact.muted for fact in world.facts("UTC"))


async def test_renaming_another_repository_neither_opens_nor_follows_it(world, talk):
    world.conversation("We decided to write posts in AsciiDoc.", cwd=world.repository("code/blog"))
    async with app(world) as user:
        await user.press("b")
        await user.sees("+ add")
        await user.press("G", "r", *"diary", "enter")
        await user.sees("diary")
        assert user.app.workspace.bank.name == "coding-agent::shop"
    assert "diary" not in world.memory.registry.names(followed_only=True).values()


async def test_a_bank_may_open_behind_a_dialog(world, talk):
    other = world.memory.bank_named("other", create=True)
    async with app(world) as user:
        await user.press("question_mark")
        user.app.post_message(BankList.Opened(other))
        await user.until(lambda: user.app.workspace.bank is other)
        await user.press("j", "j")
        await user.sees("Close")
        await user.press("escape")
        await user.sees("No facts yet")


@pytest.mark.parametrize("opener", "2/7")
async def test_letters_typed_ahead_reach_the_box_that_a_key_opens(world, talk, opener):
    async with app(world) as user:
        user.types_ahead(f"{opener}added1")
        await user.sees("│ added1")
    assert len(world.facts()) == 3


async def test_a_held_delete_key_deletes_only_what_was_shown(world, talk):
    async with app(world) as user:
        for _ in range(5):
            user.app.view.browser.action_delete()
        await user.sees("Facts · 2 ")
        assert [note.severity for note in user.app._notifications] == ["information"]
        await user.press("d")
        await user.sees("Facts · 1 ")


async def test_text_selected_across_a_japanese_line_break_is_whole(world):
    text = "予約の確認メールは送信前に必ず担当者が内容を確認してから送ることに決めました。" * 2
    world.bank.retain(text)
    async with app(world) as user:
        await user.sees("Source")
        pane = user.app.view.browser.pane
        await user.pilot.mouse_down(pane, offset=(2, 1))
        await user.pilot.hover(pane, offset=(12, 2))
        await user.pilot.mouse_up(pane, offset=(12, 2))
        selected = user.app.screen.get_selected_text()
    assert len(selected) > 40 and text.startswith(selected)


def test_the_filter_follows_edits_and_deletions(world):
    kept, gone = world.bank.retain("Queue names are plural"), world.bank.retain("Queue depth is logged")
    assert len(world.facts("queue")) == 2
    world.bank.edit(kept.id, "Topic names are plural")
    world.bank.delete([gone.id])
    added = world.bank.retain("A queue has one reader")
    assert [fact.id for fact in world.facts("queue")] == [added.id]
    assert [fact.id for fact in world.facts("ＰＬＵＲＡＬ topic")] == [kept.id]


async def test_help_lists_the_keys_and_the_theme_is_remembered(world, talk):
    async with app(world) as user:
        await user.press("question_mark")
        await user.sees("Edit in $EDITOR")
        user.app.theme = "nord"
        await user.until(lambda: load_settings(world.home).theme == "nord")


async def test_every_view_of_the_demo_fits_80_by_24(world):
    with demo_memory(world.home.cache) as (memory, bank):
        async with opened(memory, bank) as user:
            await user.sees("Procrastinate", "Leaks (3)")
            for key, tab in enumerate(TABS, 1):
                user.app.screen.set_focus(None)
                await user.press(str(key))
                assert user.app.view.id == tab
                shown = [pane.region for pane in user.app.view.query(".pane") if pane.region]
                assert shown and all(region.right <= 80 and region.bottom <= 24 for region in shown), tab
    assert not memory.home.data.exists() and not world.home.data.exists()


def test_the_external_editor_changes_text_and_reason(monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i.old -e s/UTC/JST/ -e s/abroad/home/")
    assert edit_externally("Store UTC", "users abroad") == ("Store JST", "users home")

"""The Reflect tab, as a person uses it at 80x24."""

from engine.llm.options import load_options
from tests.app.user import opened
from tests.llm.conftest import server, turn_on  # noqa: F401
from tests.llm.server import Reply, fact, facts


async def ask(user, question):
    await user.press("7")
    user.app.focused.value = question
    await user.pilot.press("enter")


async def test_a_citation_opens_its_fact_and_a_deleted_fact_leaves_the_answer(world):
    world.bank.retain("Jobs run on [b]Procrastinate[/oops] \x1b[2J.", "one service less", "decision")
    world.bank.retain("The logo stays teal.", None, "decision")
    world.sync()
    async with opened(world.memory, world.bank) as user:
        await ask(user, "jobs run on")
        await user.sees("Answer · offline", "[b]Procrastinate[/oops] \ufffd[2J", "Why: one service less")
        y, line = next(each for each in enumerate(user.screen.split("\n")) if ") [1]" in each[1])
        await user.pilot.click(offset=(line.index(") [1]") + 3, y))
        await user.until(lambda: user.app.view.id == "facts" and "Jobs" in user.app.view.browser.list.current.text)
        await user.press("7", "escape", "c", "enter")
        await user.sees("Facts · 2")
        await user.press("d", "7")
        await user.sees("has changed or gone")
        assert "Procrastinate" not in user.screen


async def test_one_key_settles_an_insight_and_pages_are_exported(world):
    for text in ("Store all timestamps in UTC.", "Timestamps are stored in UTC."):
        world.bank.retain(text, None, "decision")
    world.bank.link(*(each.id for each in world.facts()), False)
    world.sync()
    with world.memory.database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM link")
    async with opened(world.memory, world.bank) as user:
        await user.press("7", "escape", "i")
        await user.sees("= duplicate", "Store all timestamps in UTC.", "m Merge")
        await user.press("m")
        await user.sees("Nothing to review")
        assert len(world.facts()) == 1
        await user.press("p")
        await user.sees("1 Data and storage", "Timestamps are stored in UTC.")
        await user.press("w", "enter")
        await user.until((world.repo / "CLAUDE.md").exists)
        await user.press("u")
        assert len(world.facts()) == 2


async def test_turning_it_on_names_the_destination_and_the_backlog_needs_a_yes(world, server):  # noqa: F811
    world.conversation("Let's use Procrastinate for background jobs.")
    world.sync()
    server.replies = [facts(fact("Background jobs run on Procrastinate.", [1]))]
    async with opened(world.memory, world.bank) as user:
        await user.press("7", "escape", "l")
        await user.sees("local only", "off: nothing is sent")
        await user.press("o")
        await user.sees(server.host, "Turn on")
        await user.press("enter")
        await user.sees(f"LLM → {server.host}", "not approved")
        await user.press("x")
        await user.sees("1 screened turn", "tokens")
        await user.press("enter")  # it opens on Cancel
        await user.sees("not approved")
        assert server.requests == []
        await user.press("x", "right", "enter")
        await user.sees("1 turn read", "790 tokens")
        await user.press("o")
        await user.sees("local only")
    assert not load_options(world.home).enabled
    assert world.texts() == "Background jobs run on Procrastinate."


async def test_a_silent_model_can_be_stopped_and_does_not_hold_up_quitting(world, server):  # noqa: F811
    world.bank.retain("Jobs run on Procrastinate.", None, "decision")
    world.sync()
    turn_on(world, timeout_seconds=3600)
    server.replies = [Reply(ending="silence"), "They run on Procrastinate [1].", Reply(ending="silence")]
    async with opened(world.memory, world.bank) as user:
        await ask(user, "jobs")
        await user.until(lambda: server.requests)
        await user.press("escape")
        await user.sees("stopped")
        await user.press("a", "enter")
        await user.sees("They run on Procrastinate [1].", "openai/gpt-4o-mini")
        await user.pilot.press("a", "enter")
        await user.until(lambda: len(server.requests) == 3)

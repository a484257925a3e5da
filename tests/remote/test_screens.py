import asyncio

from engine.remote import sharing
from engine.remote.servers import known_servers, save_server
from hindsight_tui.app import HindsightApp
from tests.app.user import User, opened
from tests.defense.shapes import github_token
from tests.remote.conftest import bank_on
from tests.remote.stand_in import memory


async def test_a_large_bank_opens_on_one_page_and_scrolls_to_its_end(world, stand_in):
    stand_in.memories = [memory(f"Remark [/oops] number {number}.") for number in range(5000)]
    async with opened(world.memory, bank_on(world, stand_in.url)) as user:
        await user.sees("Facts · 5,000", "Remark [/oops] number 0.", "remote bank")
        await user.press("end")
        await user.sees("number 4999.")
    assert sum(int(each.query["limit"]) for each in stand_in.requests if each.path[-1] == "list") < 1000
    assert b"remark" not in world.stored_bytes()


async def test_a_silent_server_stops_neither_the_keys_nor_quitting(world, stand_in):
    world.bank.retain("Prices include tax.")
    world.memory.registry.follow(world.bank.id)
    stand_in.answering.clear()
    async with HindsightApp(world.memory, bank_on(world, stand_in.url)).run_test() as pilot:
        user = User(pilot)
        await user.sees("Loading…")
        await pilot.press("2", *"tax", "down", "b")
        await user.sees("shop")
        await pilot.press("home", "enter")
        await user.until(lambda: user.app.workspace.local)
        await user.app.action_show("facts")
        await user.sees("Prices include tax.")
    # As the program does on its way out. A request would hold it for 30 seconds or more.
    await asyncio.wait_for(asyncio.get_running_loop().shutdown_default_executor(), 20)


async def test_a_server_is_contacted_only_once_it_is_chosen(world, stand_in):
    stand_in.memories = [memory(f"Releases are signed with {github_token()}.")]
    save_server(world.memory.home, "office", stand_in.url, None, None)
    async with opened(world.memory, world.bank) as user:
        await user.press("b")
        await user.sees("⇄ office", "connect", "shop")
        assert not stand_in.requests
        await user.press("end", "enter", "end", "enter")
        await user.sees("team on office", "Releases are signed")
        await user.press("m")
        await user.until(lambda: any("cannot mute" in each.message for each in user.app._notifications))
        await user.press("3")
        await user.sees("Leaks · 1")
        await user.press("4", "space")
        await user.until(lambda: stand_in.config.get("memory_defense", {}).get("enabled"))


async def test_adding_a_server_and_sharing_a_bank(world, stand_in):
    world.bank.retain("Prices include tax.")
    async with opened(world.memory, world.bank) as user:
        await user.press("b", "s")
        user.app.screen.query("Input").first().value = stand_in.url
        await user.press("enter")
        await user.sees("team", "shop")
        await user.press("home", "p")
        await user.sees("Push every later change")
        user.app.screen.query("Checkbox")[1].value = True
        await user.pilot.click("#accept")
        await user.sees("pushes to 127.0.0.1")
        assert "Prices include tax." in "".join(stand_in.documents.values())
        await user.press("end", "up", "d", "tab", "enter")
        await user.no_longer_sees("pushes to")
    assert not known_servers(world.home)
    assert not sharing.shares(world.memory.database)

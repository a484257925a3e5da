import asyncio
import os
import signal
from concurrent.futures import ThreadPoolExecutor

from engine.inject.failures import read_failures
from tests.agents.test_hook import QUESTION, hook
from tests.agents.test_mcp import McpClient
from tests.app.user import opened
from tests.core.test_sync import DECISION
from tests.world import wait_until

NAMES = ["Aardwolf", "Bandicoot", "Capybara", "Dugong", "Echidna"]


async def test_an_app_five_servers_hooks_and_commands_outlive_the_holder(world):
    conversation = world.conversation(DECISION)
    world.retain()
    edited = [world.bank.retain(f"Draft number {number}").id for number in range(len(NAMES))]
    servers = [McpClient(world) for _ in NAMES]
    for server in servers:
        server.wait_until_synced()
        server.call("recall", query=QUESTION)
    holder = world.memory.service.holder_state().pid
    maps = [f"/proc/{server.process.pid}/maps" for server in servers]
    if os.path.exists(maps[0]):
        assert sum("onnxruntime" in open(path).read() for path in maps) == 1  # noqa: PTH123, SIM115

    def work(server, name, fact_id):
        world.run("edit", fact_id, f"The {name} cache lasts an hour")
        conversation.says(f"We decided to name queue {name}Queue after its owner.")
        if server.process.pid == holder:
            server.process.send_signal(signal.SIGKILL)
        else:
            server.call("retain", text=f"The {name}Job failed because its lock had expired")
            assert "UTC" in server.call("recall", query=QUESTION)
        hook(world, QUESTION)
        world.run("sync")

    async with opened(world.memory, world.bank) as user:
        with ThreadPoolExecutor(len(NAMES)) as pool:
            await asyncio.to_thread(list, pool.map(work, servers, NAMES, edited))
        await asyncio.to_thread(wait_until, lambda: world.bank.status().synced)
        await user.sees("Facts · 15", "watching")
        assert world.bank.status().problems == []
    assert [world.bank.detail(fact_id).fact.text.split()[1] for fact_id in edited] == NAMES
    assert [len(world.facts(f"{name}Queue")) for name in NAMES] == [1] * 5
    assert not any("locked" in failure.cause for failure in read_failures(world.home))

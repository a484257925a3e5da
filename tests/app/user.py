import time
from contextlib import asynccontextmanager

from textual.events import Key

from hindsight_tui.app import HindsightApp
from tests.world import PATIENCE


class User:
    """Someone at the app."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.until(lambda: not self.app.workers)

    def types_ahead(self, text):
        """All at once, as over a slow connection."""
        for character in text:
            self.app.post_message(Key("slash" if character == "/" else character, character))

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        await self.pilot.pause()
        while not condition():
            assert time.monotonic() < deadline, f"it never happened:\n{self.screen}"
            await self.pilot.pause(0.03)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen)


@asynccontextmanager
async def opened(memory, bank, size=(80, 24)):
    async with HindsightApp(memory, bank).run_test(size=size) as pilot:
        user = User(pilot)
        await user.sees("Facts · ")
        yield user

"""The one way to ask a model. It checks the switch and the cap, and screens what goes out and what comes back."""

import queue
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from engine.defense.screen import Screen
from engine.llm import by_claude_code, by_litellm
from engine.llm.options import load_options
from engine.llm.provider import CLAUDE_CODE, LlmError, UnusableReplyError, find_provider
from engine.llm.request import MAX_REPLY_TOKENS, Ending, Request, timed_out, tokens_in
from engine.llm.spending import Spent, correct, price_of, reserve
from engine.store.database import Database
from engine.text import encodable

_BEAT_SECONDS = 0.2
_MAX_REPLY_CHARACTERS = 20 * MAX_REPLY_TOKENS  # for a server that ignores the limit
_THINKING = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)  # local servers leave it in the reply


class Llm:
    def __init__(self, database: Database, bank_id: int, waiting: Callable[[], object] = lambda: None) -> None:
        """`waiting` is called several times a second during a request, and may raise to give it up."""
        self._database = database
        self._waiting = waiting
        self._screen = Screen(database, bank_id)
        self.provider = find_provider(load_options(database.home))

    def screened(self, texts: Sequence[str]) -> list[str]:
        """By the rules as they are now, which may be stricter than when the text was stored. Blocked text is empty."""
        return [result.text for result in self._screen.many([encodable(text) for text in texts])]

    def ask(self, request: Request, heard: Callable[[str], object] = lambda reply: None) -> str:
        """The reply is not screened, nor is what `heard` gets of it meanwhile: parse it first, then use `screened`."""
        options = load_options(self._database.home)
        if not options.enabled or find_provider(options) != self.provider:
            raise LlmError("the LLM was switched off or changed", pause=0)
        [text] = self.screened([request.text])
        if not text:
            raise UnusableReplyError("Memory Defense blocks this text, so it was not sent")
        size = tokens_in(request.instructions + text)
        most = self._cost(size, MAX_REPLY_TOKENS)
        day = reserve(self._database, options, most)
        way = by_claude_code if self.provider.vendor == CLAUDE_CODE else by_litellm
        reply, ending, refused = "", Ending(cut_off=True), False
        try:
            with way.replying(self.provider, replace(request, text=text), options.timeout_seconds) as pieces:
                for piece in self._awaited(pieces, options.timeout_seconds):
                    if isinstance(piece, Ending):
                        ending = piece
                    elif len(reply := reply + piece) > _MAX_REPLY_CHARACTERS:
                        break
                    else:
                        heard(_THINKING.sub("", reply))
        except LlmError as error:
            refused = not reply and not error.maybe_charged
            raise
        finally:
            used = self._cost(
                ending.tokens_in or size, ending.tokens_out or tokens_in(encodable(reply)), ending.dollars
            )
            correct(self._database, day, most, Spent(0, 0, 0) if refused else used)
        if ending.cut_off:
            raise UnusableReplyError(f"the reply from {self.provider.name} was cut off")
        return _THINKING.sub("", reply)

    def _cost(self, tokens_in: int, tokens_out: int, dollars: float | None = None) -> Spent:
        return Spent(1, tokens_in + tokens_out, dollars or price_of(self.provider, tokens_in, tokens_out) or 0)

    def _awaited(self, pieces: Iterator[str | Ending], timeout: float) -> Iterator[str | Ending]:
        """Reads on a thread of its own, since neither an import nor a silent socket can be interrupted."""
        arrived: queue.SimpleQueue[str | Ending | Exception] = queue.SimpleQueue()
        started, left = threading.Event(), threading.Event()

        def read() -> None:
            try:
                if self.provider.vendor != CLAUDE_CODE:
                    by_litellm.load()
                started.set()
                while not left.is_set() and (piece := next(pieces, None)) is not None:
                    arrived.put(piece)
            except Exception as error:
                started.set()
                arrived.put(error)

        threading.Thread(target=read, daemon=True).start()
        try:
            while not started.wait(_BEAT_SECONDS):
                self._waiting()
            deadline = time.monotonic() + timeout
            while time.monotonic() < deadline:
                self._waiting()
                try:
                    piece = arrived.get(timeout=_BEAT_SECONDS)
                except queue.Empty:
                    continue
                if isinstance(piece, Exception):
                    raise piece
                yield piece
                if isinstance(piece, Ending):
                    return
            raise timed_out(self.provider)
        finally:
            left.set()

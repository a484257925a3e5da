"""Reaches a model through the Claude Code CLI, on the user's own login."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from engine.llm.provider import LlmError, Provider
from engine.llm.request import MAX_REPLY_TOKENS, Ending, Request, refusal

# No hooks, CLAUDE.md, tools, MCP servers or commands, and no transcript that could be retained as a conversation.
_PLAIN_MODEL = ["--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
_PRINTING = ["-p", "--no-session-persistence", "--output-format=stream-json", "--verbose", "--include-partial-messages"]
_ENVIRONMENT = {
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(MAX_REPLY_TOKENS),
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # else "@path" in the text would send that file, unscreened
    "MAX_THINKING_TOKENS": "0",
}


@contextmanager
def replying(provider: Provider, request: Request, timeout: float) -> Iterator[Iterator[str | Ending]]:
    """The client is killed when the caller leaves, which is also how it times out."""
    command = [
        "claude",
        *_PRINTING,
        *_PLAIN_MODEL,
        f"--model={provider.model}",
        "--system-prompt",
        request.instructions,
    ]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory() as nowhere:
        client = subprocess.Popen(command, cwd=nowhere, env=os.environ | _ENVIRONMENT, **pipes)
        assert client.stdin and client.stdout
        threading.Thread(target=_send, args=(client.stdin, request.text), daemon=True).start()
        try:
            yield _pieces(provider, client.stdout)
        finally:
            client.kill()
            client.wait()


def _send(pipe: IO[bytes], text: str) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(text.encode())


def _pieces(provider: Provider, output: IO[bytes]) -> Iterator[str | Ending]:
    with output:
        for record in _records(output):
            delta = record["event"].get("delta", {}) if record.get("type") == "stream_event" else {}
            if delta.get("stop_reason") == "max_tokens":  # the client would go on asking, and paying, for the rest
                yield Ending(cut_off=True)
                return
            if record.get("type") != "result":
                yield delta.get("text", "")
            elif status := record.get("api_error_status"):
                raise refusal(provider, status)
            elif record.get("is_error"):
                raise LlmError('Claude Code got no reply; run "claude" to see whether it is logged in and online')
            else:
                usage = record.get("usage", {})
                read = sum(usage.get(f"{kind}input_tokens", 0) for kind in ("", "cache_creation_", "cache_read_"))
                yield Ending(False, read, usage.get("output_tokens", 0), record.get("total_cost_usd"))
                return
    raise LlmError('Claude Code ended with no result; "claude update" may help, since it needs --safe-mode')


def _records(output: IO[bytes]) -> Iterator[dict[str, Any]]:
    for line in output:
        with suppress(ValueError):  # a wrapper script may print lines of its own
            if isinstance(record := json.loads(line), dict):
                yield record

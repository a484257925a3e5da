"""The command that an agent runs on every prompt and after every reply.

It imports only the standard library before it tries the socket, and always exits 0: any usage error's exit code
would block the user's prompt.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NoReturn

from engine.errors import HolderSilentError, InvalidInputError, describe
from engine.home import Home
from engine.inject.failures import HOOK_DEADLINE_SECONDS, note_failure
from engine.service import wire

AGENTS = ("claude-code", "codex", "cursor")
_OPERATIONS = {"UserPromptSubmit": "prompt", "beforeSubmitPrompt": "prompt", "Stop": "store", "stop": "store"}
_HOLDER_SECONDS = 1.5  # a live holder sends a heartbeat every second
_MAX_EVENT_BYTES = 4 * 1024 * 1024


def run_hook(arguments: list[str]) -> NoReturn:
    run = _Run(next((word for word in arguments if word in AGENTS), ""))
    # In a thread, since a signal cannot interrupt a wait inside SQLite.
    worker = threading.Thread(target=run.work, daemon=True)
    try:
        worker.start()
        worker.join(HOOK_DEADLINE_SECONDS)
        if worker.is_alive():
            run.note(f"gave up after {HOOK_DEADLINE_SECONDS:.0f} seconds, while {run.stage}")
        if output := _output(run.agent, dict(run.reply)):
            print(json.dumps(output), flush=True)
    finally:
        os._exit(0)


class _Run:
    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.stage = "waiting for its input"
        self.reply: dict[str, Any] = {}
        self._started = time.time()

    def work(self) -> None:
        try:
            if not self.agent:
                raise InvalidInputError(f"name the agent: hindsight-tui hook {'|'.join(AGENTS)}")
            event = _read_event()
            operation = _OPERATIONS.get(event.get("hook_event_name") or "UserPromptSubmit")
            # Cursor also runs the hooks in Claude Code's settings.
            if operation and (self.agent == "cursor" or "cursor_version" not in event):
                home = Home.from_environment()
                self._ask(home, operation, self._request(home, operation, event))
                if failure := self.reply.pop("failure", None):
                    self.note(failure)
        except Exception as error:
            self.note(describe(error))

    def note(self, cause: str) -> None:
        with suppress(OSError):
            print(f"hindsight-tui: {cause}", file=sys.stderr, flush=True)
        with suppress(OSError):
            note_failure(Home.from_environment(), self.agent, cause)

    def _request(self, home: Home, operation: str, event: dict[str, Any]) -> dict[str, Any]:
        request: dict[str, Any] = {
            "agent": self.agent,
            "session": event.get("session_id") or event.get("conversation_id") or "",
            "directory": next(iter(event.get("workspace_roots") or ()), None) or event.get("cwd") or os.curdir,
            "transcript": event.get("transcript_path") or "",
            "text": event.get("prompt") if operation == "prompt" else "",
        }
        if wrong := [name for name, value in request.items() if not isinstance(value, str)]:
            raise InvalidInputError(f"the hook's input has no usable {'prompt' if 'text' in wrong else wrong[0]}")
        request["directory"] = os.path.abspath(request["directory"])  # noqa: PTH100
        return {**request, "roots": [str(root) for root in home.roots], "asked_at": self._started}

    def _ask(self, home: Home, operation: str, request: dict[str, Any]) -> None:
        self.stage = "waiting for the process that holds the lease"
        try:
            self.reply = wire.call(home, operation, {"request": request}, timeout=_HOLDER_SECONDS) or {}
            return
        except wire.NoHolderError:
            pass
        except HolderSilentError as error:
            self.note(str(error))
        self.stage = "reading the store" if operation == "prompt" else "storing the conversation"
        from engine.service import cold

        if operation == "prompt":
            cold.answer_prompt(home, request, self.reply)
        else:
            cold.store_conversation(home, request)


def _read_event() -> dict[str, Any]:
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(data) > _MAX_EVENT_BYTES:
        raise InvalidInputError(f"the hook's input is larger than {_MAX_EVENT_BYTES // 2**20} MB, and was not screened")
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(data.decode("utf-8-sig", "replace")), dict):
            return event
    raise InvalidInputError("the hook's input is not a JSON object")


def _output(agent: str, reply: dict[str, Any]) -> dict[str, Any]:
    context, stop, warning = reply.get("context"), reply.get("stop"), _warning(reply)
    if agent == "cursor":
        output = {"additional_context": context, "user_message": warning}
        return {"continue": not stop, **{key: value for key, value in output.items() if value}} if reply else {}
    if stop:
        return {"decision": "block", "reason": warning}
    added = context and {"hookEventName": "UserPromptSubmit", "additionalContext": context}
    return {key: value for key, value in {"hookSpecificOutput": added, "systemMessage": warning}.items() if value}


def _warning(reply: dict[str, Any]) -> str | None:
    if not reply.get("secrets"):
        return None
    found, purge = ", ".join(reply["secrets"]), "hindsight-tui purge --all --transcripts"
    if reply.get("stop"):
        return (
            f"hindsight-tui stopped this prompt: it holds a secret ({found}). To send it anyway, send the same prompt "
            f"again. The agent has saved it on disk all the same; erase that with: {purge}"
        )
    return (
        f"hindsight-tui: this prompt holds a secret ({found}), which the model's provider now receives. "
        f"Rotate it, and erase the copies on this machine with: {purge}"
    )

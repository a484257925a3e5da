"""What installing means for each client."""

import os
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from engine.home import VARIABLES, Roots
from hindsight_tui.agents.parts import NAME, Hook, JsonServer, Part, Skill, TomlServer

_HOOK_SECONDS = 10  # the hook gives up by itself well before


@dataclass(frozen=True)
class Client:
    parts: list[Part]
    steps: tuple[str, ...]  # what is left for the user to do


def client(agent: str, roots: Roots) -> Client:
    program, *arguments = _program()
    command = {"command": shlex.join([program, *arguments, "hook", agent])}
    handler = {"type": "command", **command, "timeout": _HOOK_SECONDS}
    server = {"command": program, "args": [*arguments, "mcp"]}
    folder = {"claude-code": roots.claude, "codex": roots.codex, "cursor": roots.cursor}[agent]
    skill = Skill(folder / "skills" / NAME / "SKILL.md")
    if agent == "claude-code":
        hooks = [Hook(folder / "settings.json", event, handler, True) for event in ("UserPromptSubmit", "Stop")]
        state = (folder if os.environ.get("CLAUDE_CONFIG_DIR") else roots.user) / ".claude.json"
        parts: list[Part] = [*hooks, JsonServer(state, {"type": "stdio", **server}), skill]
        return Client(parts, ("Start a new conversation in Claude Code.",))
    # These two start a server with little of the user's environment.
    moved = {name: os.environ[name] for name in VARIABLES if os.environ.get(name)}
    placed = {**server, "env": moved} if moved else server
    if agent == "codex":
        hooks = [Hook(folder / "hooks.json", event, handler, True) for event in ("UserPromptSubmit", "Stop")]
        trust = "Start Codex, run /hooks and trust the two hindsight-tui hooks. Until then Codex skips them silently."
        return Client([*hooks, TomlServer(folder / "config.toml", placed), skill], (trust,))
    hooks = [Hook(folder / "hooks.json", event, command, False) for event in ("beforeSubmitPrompt", "stop")]
    # Cursor starts a user's servers outside the project.
    in_project = {**placed, "args": [*server["args"], "--directory", "${workspaceFolder}"]}
    steps = (
        "Restart Cursor and enable the hindsight-tui server in its MCP settings.",
        "Cursor support is experimental.",
    )
    return Client([*hooks, JsonServer(folder / "mcp.json", in_project), skill], steps)


def _program() -> list[str]:
    """By absolute path, since an agent's PATH may differ. -P keeps a repository's own packages off Python's path."""
    script = Path(sys.argv[0]).absolute()
    return [str(script)] if script.name == NAME else [sys.executable, "-P", "-m", "hindsight_tui"]

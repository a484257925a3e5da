"""Checks each link between an agent and its memory, and names the fix for a broken one."""

import json
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from engine.banks.plugin import PluginSettings
from engine.errors import HindsightError, describe
from engine.home import Home
from engine.inject.failures import read_failures
from hindsight_tui.agents.clients import client
from hindsight_tui.agents.hook import AGENTS
from hindsight_tui.agents.installer import read_config
from hindsight_tui.agents.json_text import parse_json
from hindsight_tui.agents.parts import Hook
from hindsight_tui.agents.toml_text import parse_toml
from hindsight_tui.display import local_time

_RECENT_SECONDS = 86400


@dataclass(frozen=True)
class AgentState:
    agent: str
    installed: bool
    problems: list[str]


def check_agents(home: Home) -> list[AgentState]:
    return [_check(home, agent) for agent in AGENTS]


def rival_injection(home: Home, agent: str) -> str | None:
    """A warning if Hindsight's own plugin also adds memories to this agent's prompts."""
    with suppress(HindsightError, OSError, ValueError, AttributeError):
        settings = parse_json(read_config(client(agent, home.roots).parts[0].path))
        theirs = PluginSettings.load(home.roots).layered("", agent, [])
        silenced = theirs.get("disabled") or theirs.get("autoInject") == "none"
        if "coding-agents" in json.dumps(settings.get("hooks")) and not silenced:
            return (
                f'Hindsight\'s own plugin also injects memories. To keep only ours, set "autoInject": "none" in '
                f'{home.roots.plugin} and auto_inject = "recall" in {home.settings}'
            )
        if any(on and name.startswith("hindsight-memory@") for name, on in settings.get("enabledPlugins", {}).items()):
            return "Hindsight's hindsight-memory plugin also injects memories. To keep only ours, disable it in /plugin"
    return None


def _check(home: Home, agent: str) -> AgentState:
    parts, reinstall = client(agent, home.roots).parts, f'run "hindsight-tui install {agent}"'
    found: list[Any] = []
    problems = []
    for part in parts:
        try:
            found.append(part.found(read_config(part.path)))
        except (HindsightError, OSError, ValueError, RecursionError) as error:
            found.append(None)
            cause = f"{part.path} does not parse" if isinstance(error, ValueError | RecursionError) else describe(error)
            problems.append(f"{cause}; fix it, then {reinstall}")
    if not any(found):
        return AgentState(agent, False, list(dict.fromkeys(problems)))
    for part, entry in zip(parts, found, strict=True):
        if entry is None:
            problems.append(f"the {part.title} is missing from {part.path}; {reinstall}")
        elif isinstance(entry, dict):
            command = str(entry.get("command"))
            with suppress(ValueError):
                program = shlex.split(command)[0] if isinstance(part, Hook) else command
                if not shutil.which(program):
                    problems.append(f"{program} no longer exists; {reinstall}")
    problems += [*_switched_off(home, agent), *filter(None, [rival_injection(home, agent)])]
    failures = [each for each in read_failures(home) if each.agent == agent and each.at > time.time() - _RECENT_SECONDS]
    problems += [f"the hook last failed at {local_time(each.at)}: {each.cause}" for each in failures[-1:]]
    return AgentState(agent, True, list(dict.fromkeys(problems)))


def _switched_off(home: Home, agent: str) -> Iterator[str]:
    with suppress(HindsightError, OSError, ValueError, AttributeError):
        if agent == "claude-code":
            path = home.roots.claude / "settings.json"
            if parse_json(read_config(path)).get("disableAllHooks"):
                yield f'no hook runs; remove "disableAllHooks" from {path}'
        elif agent == "codex":
            path = home.roots.codex / "config.toml"
            settings = parse_toml(read_config(path))
            if settings.get("features", {}).get("hooks") is False:
                yield f"no hook runs; remove hooks = false from [features] in {path}"
            elif not settings.get("hooks", {}).get("state"):
                yield "Codex skips a hook until it is trusted; run /hooks in Codex"

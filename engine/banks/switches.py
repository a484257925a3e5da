"""Whether retaining and injecting are on, and which setting turned them off."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.banks.plugin import PluginSettings
from engine.home import Home
from engine.settings import load_settings


@dataclass(frozen=True, slots=True)
class Mutes:
    """Each is None while that work is on, and otherwise names the setting and its file."""

    everything: str | None
    conversations: str | None
    commits: str | None
    injection: str | None


def mutes_for(home: Home, bank: str, folders: Sequence[Path], agent: str = "claude-code") -> Mutes:
    ours = load_settings(home)
    theirs = PluginSettings.load(home.roots).layered(bank, agent, folders)
    if "autoInject" not in theirs and theirs.get("autoReflect") is False:
        theirs["autoInject"] = "none"

    def muted_by(our_key: str, their_key: str, off: object) -> str | None:
        shown = str(off).lower()
        if (value := getattr(ours, our_key)) is not None:
            return f"{our_key} is {shown} in {home.settings}" if value == off else None
        return (
            f"{their_key} is {shown} in {home.roots.plugin}"
            if str(theirs.get(their_key, "")).lower() == shown
            else None
        )

    disabled = muted_by("disabled", "disabled", True)
    return Mutes(
        everything=disabled,
        conversations=disabled or muted_by("retain_sessions", "retainSessions", False),
        commits=disabled or muted_by("git_ingest", "gitIngest", "none"),
        injection=disabled or muted_by("auto_inject", "autoInject", "none"),
    )

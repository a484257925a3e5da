"""Read-only questions to git."""

import os
import subprocess
from pathlib import Path

from engine.sources.turn import Turn

HISTORY_LENGTH = 300
_TIMEOUT_SECONDS = 20


def git_command(folder: Path, *arguments: str) -> list[str]:
    settings = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "i18n.logOutputEncoding=UTF-8")
    return ["git", "--no-optional-locks", *settings, "-C", str(folder), *arguments]


def git_environment() -> dict[str, str]:
    """A git hook that runs us exports GIT_DIR, which would point every question at its own repository."""
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}


def git_output(folder: Path, *arguments: str) -> str:
    """Empty when git is missing or has no answer, as in a repository with no commits."""
    try:
        done = subprocess.run(
            git_command(folder, *arguments),
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace")


def commit_messages(folder: Path, since: str | None) -> list[Turn]:
    """Those after commit `since`, or else the last few hundred; oldest first."""
    log = ["log", "-z", "--reverse", "--no-merges", "--format=%H %at %B"]
    output = git_output(folder, *log, f"{since}..HEAD", "--") if since else ""
    output = output or git_output(folder, *log, f"--max-count={HISTORY_LENGTH}")
    commits = [entry.split(" ", 2) for entry in output.split("\0") if entry]
    return [Turn(sha, "user", text.strip(), float(at), "document") for sha, at, text in commits if text.strip()]

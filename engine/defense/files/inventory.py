"""Every file in which an agent can leave a secret. Paths are strings, since this runs on every catch-up."""

# ruff: noqa: PTH120
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.home import Roots
from engine.sources.turn import Transcript

TRANSCRIPT = "transcript"
HISTORY = "prompt history"
BACKUP = "file backup"
DATABASE = "Codex database"
LOG = "debug log"
BACKGROUND = "background output"
USERS_OWN = "your file"  # scanned, never changed

_SESSION = re.compile("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NOT_TEXT = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".lock", ".DS_Store")
_CLAUDE_BY_SESSION = {
    "file-history": BACKUP,
    "session-env": "session environment",
    "tasks": "task list",
    "todos": "task list",
    "debug": LOG,
    "uploads": "attachment",
}
_CLAUDE_SHARED = {
    "paste-cache": "paste cache",
    "plans": "plan",
    "shell-snapshots": "shell snapshot",
    "usage-data": "usage report",
    "feedback-bundles": "feedback bundle",
}
_CODEX_SHARED = {"shell_snapshots": "shell snapshot", "memories": "agent's memory", "log": LOG}
_IN_PROJECT = {"memory": "agent's memory", "agent-tools": "spilled result", "terminals": "terminal output"}
_INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", ".claude/settings.local.json")


class AgentFile(NamedTuple):
    path: str
    kind: str
    bank_id: int | None = None
    session: str = ""


class Inventory:
    """`folders` gives the bank of each working tree. `everything` adds the files that belong to none of these banks."""

    def __init__(
        self,
        transcripts: Mapping[int, Sequence[Transcript]],
        folders: Mapping[str, int],
        roots: Roots,
        everything: bool = False,
    ) -> None:
        self._folders = folders
        self._roots = roots
        self._everything = everything
        self._transcripts = {
            str(each.path): AgentFile(str(each.path), TRANSCRIPT, bank_id, each.session)
            for bank_id, listed in transcripts.items()
            for each in listed
        }
        self._banks = {file.session: file.bank_id for file in self._transcripts.values()}
        # Claude Code's own memory outlives the transcripts beside it.
        self._projects: dict[str, int | None] = {
            f"{roots.claude}/projects/{re.sub('[^A-Za-z0-9]', '-', folder)}": bank for folder, bank in folders.items()
        }
        self._projects |= {_project(path): file.bank_id for path, file in self._transcripts.items()}

    def files(self) -> list[AgentFile]:
        found = [*self._in_projects(), *self._by_session(), *self._shared(), *self._users_own()]
        return list(({file.path: file for file in found} | self._transcripts).values())

    def costly_files(self) -> list[AgentFile]:
        """Those that cannot be read bit by bit, and so are left out while watching."""
        databases = [AgentFile(str(path), DATABASE) for path in sorted(self._roots.codex.glob("*.sqlite"))]
        return databases + [AgentFile(str(path), TRANSCRIPT) for path in self._roots.codex.glob("*sessions/**/*.zst")]

    def _users_own(self) -> Iterator[AgentFile]:
        for folder, bank_id in self._folders.items():
            rules = [path for entry in _entries(f"{folder}/.claude/rules") for path in _files(entry)]
            for path in (*(f"{folder}/{name}" for name in _INSTRUCTIONS), *rules):
                yield AgentFile(path, USERS_OWN, bank_id)

    def _in_projects(self) -> Iterator[AgentFile]:
        for root in (self._roots.claude, self._roots.cursor):
            for project in _entries(f"{root}/projects"):
                if self._everything or project.path in self._projects:
                    yield from self._in_project(project.path, is_cursor=root == self._roots.cursor)

    def _in_project(self, project: str, is_cursor: bool) -> Iterator[AgentFile]:
        entries = _entries(project)
        names = {entry.name for entry in entries}
        for entry in entries:
            if entry.path in self._transcripts:
                continue
            # Two repositories can share a folder, so a session's files go by the session while its transcript lasts.
            owner = _session_in(entry.name)
            if not self._everything and owner not in self._banks and f"{owner}.jsonl" in names:
                continue
            if is_cursor and entry.name not in ("agent-transcripts", *_IN_PROJECT):
                continue  # the rest is its settings, and its tools' logins
            for path in _files(entry):
                kind = "subagent" if "/subagents/" in path or entry.name.startswith("agent-") else TRANSCRIPT
                kind = _IN_PROJECT.get(entry.name, "spilled result" if "/tool-results/" in path else kind)
                session = _session_in(path[len(project) :])
                yield AgentFile(path, kind, self._banks.get(session) or self._projects.get(project), session)

    def _by_session(self) -> Iterator[AgentFile]:
        folders = {f"{self._roots.claude}/{name}": kind for name, kind in _CLAUDE_BY_SESSION.items()}
        names = {os.path.split(project)[1] for project in self._projects}
        for temporary in {os.environ.get("TMPDIR", "/tmp").rstrip("/"), "/tmp"}:
            projects = _entries(f"{temporary}/claude-{os.getuid()}")
            folders |= {project.path: BACKGROUND for project in projects if project.name in names}
        for folder, kind in folders.items():
            for entry in _entries(folder):
                session = _session_in(entry.name)
                if session in self._banks or (self._everything and kind != BACKGROUND):
                    paths = (path for path in _files(entry) if kind != BACKGROUND or path.endswith(".output"))
                    yield from (AgentFile(path, kind, self._banks.get(session), session) for path in paths)

    def _shared(self) -> Iterator[AgentFile]:
        codex = _CODEX_SHARED | (
            dict.fromkeys(("sessions", "archived_sessions"), TRANSCRIPT) if self._everything else {}
        )
        for root, folders, own in (
            (self._roots.claude, _CLAUDE_SHARED, "CLAUDE.md"),
            (self._roots.codex, codex, "AGENTS.md"),
        ):
            yield AgentFile(f"{root}/history.jsonl", HISTORY)
            yield AgentFile(f"{root}/{own}", USERS_OWN)
            for name, kind in folders.items():
                yield from (AgentFile(path, kind) for entry in _entries(f"{root}/{name}") for path in _files(entry))


def settings_files(roots: Roots) -> list[Path]:
    """Secrets belong in these, so they are neither scanned nor changed. A purge says if one holds its value."""
    named = [roots.user / ".claude.json", roots.claude / ".claude.json", roots.claude / "settings.json"]
    return [*named, *roots.claude.glob("backups/*"), roots.codex / "config.toml", roots.cursor / "mcp.json"]


def cursor_databases(roots: Roots) -> list[Path]:
    """Their format is not published and is partly content-addressed, so they are searched but never changed."""
    editors = (roots.user / ".config/Cursor", roots.user / "Library/Application Support/Cursor")
    found = [path for editor in editors for path in editor.glob("User/globalStorage/state.vscdb*")]
    return [*found, *roots.cursor.glob("chats/*/*/store.db*")]


def _project(transcript: str) -> str:
    return (
        transcript.partition("/agent-transcripts/")[0]
        if "/agent-transcripts/" in transcript
        else os.path.dirname(transcript)
    )


def _session_in(name: str) -> str:
    return found[0] if (found := _SESSION.search(name)) else ""


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _files(entry: os.DirEntry[str]) -> Iterator[str]:
    """Links are not followed: one can lead to the user's own files."""
    if entry.is_dir(follow_symlinks=False):
        if entry.name == ".git":
            return
        if not os.access(entry.path, os.R_OK | os.X_OK):
            yield entry.path  # reading it fails, and so it is reported
        for child in _entries(entry.path):
            yield from _files(child)
    elif entry.is_file(follow_symlinks=False) and not entry.name.endswith(_NOT_TEXT):
        yield entry.path

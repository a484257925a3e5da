"""Finds the repository around a directory by reading git's own files, which is quicker than running git."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.sources.git import git_output


@dataclass(frozen=True, slots=True)
class Repository:
    checkout: Path
    common: Path  # the git directory that all its worktrees share

    @property
    def main(self) -> Path:
        return self.common.parent if self.common.name.startswith(".") else self.common

    def worktrees(self) -> set[Path]:
        """Git remembers a deleted worktree until it is pruned."""
        found = {self.checkout, self.main}
        for pointer in self.common.glob("worktrees/*/gitdir"):
            with suppress(OSError):
                found.add(_follow(pointer).parent)
        return found

    def root_commits(self) -> list[str]:
        return git_output(self.checkout, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--").split()

    def origin(self) -> str | None:
        """Without scheme, user or password, so that SSH and HTTPS clones agree."""
        address = git_output(self.checkout, "config", "--get", "remote.origin.url").strip()
        address = re.sub(r"^(\w[\w+]*://)?([^/]*@)?", "", address).replace(":", "/")
        return address.rstrip("/").removesuffix(".git").lower() or None


def find_repository(directory: Path, user: Path) -> Repository | None:
    """A repository at or above the home holds dotfiles, and does not own what lies below it."""
    for folder in (directory, *directory.parents):
        if user.is_relative_to(folder):
            return None
        with suppress(OSError):
            git = _follow(folder / ".git") if (folder / ".git").is_file() else folder / ".git"
            if (git / "HEAD").exists():
                return Repository(folder, _follow(git / "commondir") if (git / "commondir").exists() else git.resolve())
    return None


def _follow(pointer: Path) -> Path:
    target = pointer.read_text(encoding="utf-8", errors="replace").removeprefix("gitdir:").strip()
    return (pointer.parent / target).resolve()

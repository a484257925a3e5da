"""Looks for a value in a repository's files and history, without changing them or passing the value to git."""

import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.defense.values import Exposure, Trouble
from engine.progress import Progress
from engine.sources.git import git_command, git_environment

# A stash is a merge, whose own changes only --cc shows.
_LOG = ("log", "--all", "--cc", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-color", "--format=%x00%H%n%B")
_LARGEST_FILE = 16 << 20


def find_exposure(folders: Sequence[Path], value: bytes, progress: Progress) -> Exposure:
    files, unchecked = [], []
    commits: list[str] = []
    searched = False
    for folder in filter(Path.is_dir, folders):
        try:
            for done, path in enumerate(paths := _files(folder)):
                progress("Searching the working tree", done, len(paths))
                try:
                    if path.is_file() and path.stat().st_size < _LARGEST_FILE and value in path.read_bytes():
                        files.append(str(path))
                except OSError as error:
                    unchecked.append(Trouble(str(path), error.strerror or "unreadable"))
            commits += _commits(folder, value, progress)
            searched = True
        except (OSError, subprocess.CalledProcessError):
            unchecked.append(Trouble(str(folder), "git cannot read it"))
    return Exposure(tuple(dict.fromkeys(files)), tuple(dict.fromkeys(commits)), tuple(unchecked), searched)


def _files(folder: Path) -> list[Path]:
    """Ignored files such as .env count, but not ignored folders such as node_modules."""
    paths = []
    for options in (("--cached", "--others"), ("--others", "--ignored", "--directory")):
        command = git_command(folder, "ls-files", "-z", "--exclude-standard", *options)
        listed = subprocess.run(command, env=git_environment(), capture_output=True, check=True).stdout
        paths += [folder / name for name in listed.decode(errors="surrogateescape").split("\0") if name]
    return paths


def _commits(folder: Path, value: bytes, progress: Progress) -> Iterator[str]:
    command = git_command(folder, *_LOG)
    with subprocess.Popen(command, env=git_environment(), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as log:
        commit = ""
        for line in log.stdout or ():
            if line.startswith(b"\0"):
                commit = line[1:].strip().decode(errors="replace")
                progress("Searching git history", 0, 0)
            elif value in line:
                yield commit
    if log.returncode:
        raise subprocess.CalledProcessError(log.returncode, command)

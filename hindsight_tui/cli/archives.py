"""Moving a bank out to a file, and in from one."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from engine.atomic import replacing
from engine.errors import InvalidInputError
from engine.progress import Progress
from engine.values import FactFilter
from hindsight_tui.cli.options import (
    bank_option,
    json_option,
    open_bank,
    open_local_bank,
    open_memory,
    open_remote_bank,
    yes_option,
)
from hindsight_tui.cli.output import confirm, fact_json, print_json, progress_bar, report, say, warn
from hindsight_tui.cli.reading import paged
from hindsight_tui.display import counted, escaped_for_terminal

if TYPE_CHECKING:
    from engine.archive.contents import Contents

_FORMATS = {".zip": "zip", ".jsonl": "jsonl", ".ndjson": "jsonl", ".md": "markdown", ".markdown": "markdown"}


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path))
@click.option(
    "--format",
    "form",
    type=click.Choice(["zip", "jsonl", "markdown"], case_sensitive=False),
    help="By default, as FILE's name ends.",
)
@bank_option
@json_option
@yes_option
def export(file: Path, form: str | None, as_json: bool, yes: bool) -> None:
    """Write the bank to a Hindsight archive, JSON Lines or Markdown.

    FILE ends in .zip, .jsonl or .md, or is "-" for standard output. Only the archive can be imported again.
    """
    piped = str(file) == "-"
    form = form or _FORMATS.get(file.suffix.lower())
    if form is None:
        raise click.UsageError("end FILE in .zip, .jsonl or .md, or give --format")
    if piped and (as_json or (form == "zip" and sys.stdout.isatty())):
        raise click.UsageError("name a file: --json and a ZIP archive cannot share the terminal with anything")
    if not piped and not file.parent.is_dir():
        raise InvalidInputError(f"there is no folder {file.parent}")
    bank = open_bank()
    if not piped and file.exists():
        confirm(f"Replace {file}?", yes)
    with _output(file, piped) as stream, progress_bar() as progress:
        count = _write_archive(stream, progress) if form == "zip" else _write_facts(stream, form, progress)
    if as_json:
        print_json({"bank": bank.name, "file": str(file.absolute()), "format": form, "facts": count})
    elif not piped:
        say(f"Exported {counted(count, 'fact')} of {bank.name} to {file}.")


@contextmanager
def _output(file: Path, piped: bool) -> Iterator[IO[bytes]]:
    if piped:
        yield sys.stdout.buffer
    elif file.exists() and not file.is_file():  # such as a pipe, which must not be replaced
        with file.open("wb") as stream:
            yield stream
    else:
        with replacing(file) as draft, draft.open("wb") as stream:
            yield stream


def _write_archive(stream: IO[bytes], progress: Progress) -> int:
    from engine.archive.snapshot import snapshot
    from engine.archive.writer import write_archive

    if remote := open_remote_bank():
        from engine.remote.transfer import download_archive

        return download_archive(remote, stream, progress)
    database = open_memory().database
    contents = snapshot(database, open_local_bank().id)
    write_archive(contents, stream, database.digest, progress)
    return len(contents.facts)


def _write_facts(stream: IO[bytes], form: str, progress: Progress) -> int:
    from engine.archive.markdown import markdown_lines

    bank = open_bank()
    facts = list(paged(bank.facts(FactFilter()), progress=progress))
    as_json = (escaped_for_terminal(json.dumps(fact_json(fact), ensure_ascii=False)) for fact in facts)
    lines = markdown_lines(bank.name, facts) if form == "markdown" else as_json
    stream.writelines(f"{line}\n".encode() for line in lines)
    return len(facts)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@bank_option
@json_option
def import_archive(file: Path, as_json: bool) -> None:
    """Add a Hindsight archive to the bank, screening it on the way in."""
    from engine.archive.reader import read_archive

    with progress_bar() as progress:
        contents = read_archive(open_memory().database, file, progress)
        figures, lines = (_send if open_remote_bank(create=True) else _store)(contents, progress)
    report({**figures, "left_out": contents.left_out}, "\n".join(lines), as_json)
    if contents.left_out:
        warn(f"note: not imported: {', '.join(contents.left_out)}")


def _store(contents: "Contents", progress: Progress) -> tuple[dict[str, object], list[str]]:
    from engine.archive.importing import import_contents

    memory, bank = open_memory(), open_local_bank(create=True)
    imported = import_contents(memory.database, bank.id, contents, progress)
    memory.service.wake(bank.id)
    added = imported.added
    lines = [f"Imported {counted(added.facts, 'fact')} and {counted(added.turns, 'turn')} into {bank.name}."]
    lines += _screening_lines(imported.secrets)
    if added.known_turns:
        lines.append(f"The bank already had {counted(added.known_turns, 'turn')}.")
    if imported.erased:
        lines.append(f"Deleted or reworded {counted(imported.erased, 'fact')} here, as the archive's bank had.")
    if added.deleted_turns:
        left = counted(added.deleted_turns, "turn")
        lines.append(f"Left out {left} that you deleted here. To get them back, import with --bank and a new name.")
    if imported.took_rules:
        lines.append('The bank took the archive\'s Memory Defense rules; "hindsight-tui defense" shows them.')
    figures = {"secrets": imported.secrets, "erased": imported.erased, "took_rules": imported.took_rules}
    return {"bank": bank.name, **asdict(added), **figures}, lines


def _send(contents: "Contents", progress: Progress) -> tuple[dict[str, object], list[str]]:
    from engine.remote.transfer import upload_contents

    bank = open_remote_bank(create=True)
    assert bank
    facts, secrets = upload_contents(bank, contents, progress)
    lines = [f"Imported {counted(facts, 'fact')} into {bank.name}.", *_screening_lines(secrets)]
    return {"bank": bank.name, "facts": facts, "secrets": secrets}, lines


def _screening_lines(secrets: int) -> list[str]:
    return [f"Screening took out {counted(secrets, 'secret')}, which the archive still holds."] if secrets else []

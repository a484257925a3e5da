"""The agents whose conversations can be read."""

from pathlib import Path

from engine.home import Roots
from engine.sources.claude_code import ClaudeCodeReader
from engine.sources.codex import CodexReader
from engine.sources.cursor import CursorReader
from engine.sources.jsonl import read_records
from engine.sources.reader import Reader
from engine.sources.turn import Transcript

READERS: dict[str, type[Reader]] = {reader.agent: reader for reader in (ClaudeCodeReader, CodexReader, CursorReader)}


def find_transcripts(roots: Roots) -> list[Transcript]:
    return [transcript for reader in READERS.values() for transcript in reader.find(roots)]


def starting_directory(transcript: Transcript) -> Path | None:
    try:
        with transcript.path.open("rb") as file:
            records = (record for record, _ in read_records(file) if record)
            directory = READERS[transcript.agent](transcript, {}).directory(records)
    except OSError:
        return None
    return directory and Path("/", directory)  # a relative one has nothing to do with where we run

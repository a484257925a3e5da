"""The lease holder's part: extraction that goes on by itself once approved, and waits out what goes wrong."""

import json
import os
import time
from dataclasses import astuple

from engine.errors import HindsightError
from engine.llm.consent import load_consent
from engine.llm.options import LlmOptions, load_options
from engine.llm.provider import LlmError, find_provider
from engine.progress import Progress
from engine.settings import load_settings
from engine.store.database import Database
from engine.store.meta import read_meta, write_meta

_QUIET_SECONDS = 120
_REQUESTS_AT_ONCE = 5  # then the new facts are indexed, and other banks get their turn


def extract_in_background(database: Database, bank_id: int, progress: Progress) -> bool:
    """True when it did something, and so may have more to do. `problem` tells what went wrong."""
    try:
        options = load_options(database.home)
    except HindsightError:
        return False
    if not options.enabled or load_settings(database.home).disabled:
        return False
    with database.reading() as connection:
        if not load_consent(connection, bank_id):
            return False
    _, setup, until = _trouble(database, bank_id)
    if time.time() < until and setup == _setup(database, options):
        return False
    from engine.llm.extraction import BusyError, Extraction

    extraction = Extraction(database, bank_id, progress)
    try:
        extraction.run(time.time() - _QUIET_SECONDS, _REQUESTS_AT_ONCE)
        if extraction.tally.requests or until:
            record_trouble(database, bank_id, extraction.tally.cause)
    except BusyError:
        pass
    except LlmError as error:
        record_trouble(database, bank_id, str(error), _setup(database, options), time.time() + error.pause)
    return bool(extraction.tally.requests)


def problem(database: Database, bank_id: int) -> str | None:
    try:
        if not (options := load_options(database.home)).enabled:
            return None
        find_provider(options)
        cause = _trouble(database, bank_id)[0]
    except HindsightError as error:
        cause = str(error)
    return cause and f"LLM: {cause}"


def record_trouble(database: Database, bank_id: int, cause: str | None, setup: str = "", until: float = 0) -> None:
    with database.writing() as connection:
        write_meta(connection, f"llm trouble:{bank_id}", json.dumps([cause, setup, until]))


def _trouble(database: Database, bank_id: int) -> tuple[str | None, str, float]:
    with database.reading() as connection:
        cause, setup, until = json.loads(read_meta(connection, f"llm trouble:{bank_id}") or '[null, "", 0]')
    return cause, setup, until


def _setup(database: Database, options: LlmOptions) -> str:
    """Differs once the user has changed a setting or a key, after which there is no reason to wait."""
    keys = [value for name, value in sorted(os.environ.items()) if name.endswith("_KEY") or name == options.api_key_env]
    return database.digest("llm setup", repr(astuple(options)), *keys)

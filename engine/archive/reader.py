"""Reads and checks a whole archive before any of it is used."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from engine.archive.contents import FOLDER, VERSION, Contents, KeptConversation, Many, Overlay
from engine.archive.entries import Entries, open_entries, refusal
from engine.archive.foreign import Converter, Document, Memory
from engine.archive.snapshot import origin_of
from engine.archive.writer import SCHEMA_VERSION
from engine.defense.policy import Policy
from engine.errors import InvalidInputError
from engine.progress import Progress
from engine.store.database import Database

_OVERLAY = f"{FOLDER}/bank.json"
_NO_PLACE_FOR = ("mental_model", "knowledge_page", "directive", "webhook", "attachment")


class _Version(BaseModel):
    schema_version: int = SCHEMA_VERSION


class _Manifest(BaseModel, extra="allow"):
    source_bank_id: str
    document_count: int | None = None
    hindsight_tui_version: int | None = None


def read_archive(database: Database, path: Path, progress: Progress) -> Contents:
    """The text is not screened yet."""
    with open_entries(path) as entries:
        if (version := entries.parse("manifest.json", TypeAdapter(_Version)).schema_version) != SCHEMA_VERSION:
            raise refusal(f"the archive has schema version {version}, and only {SCHEMA_VERSION} can be read")
        manifest = entries.parse("manifest.json", TypeAdapter(_Manifest))
        ours = manifest.hindsight_tui_version is not None
        names = entries.under(f"{FOLDER}/conversations" if ours else "documents")
        if manifest.document_count not in (None, len(names)):
            raise refusal(f"the archive is damaged: it has {len(names)} of its {manifest.document_count} documents")
        if ours:
            return _read_ours(entries, manifest, names, progress)
        return _read_hindsights(database, entries, manifest, names, progress)


def _read_ours(entries: Entries, manifest: _Manifest, names: list[str], progress: Progress) -> Contents:
    if manifest.hindsight_tui_version != VERSION:
        raise refusal("the archive was written by another version of hindsight-tui; upgrade to read it")
    contents = Contents(manifest.source_bank_id, entries.parse(_OVERLAY, TypeAdapter(Overlay)), [])
    shape = TypeAdapter(KeptConversation)
    for done, name in enumerate(names):
        progress("Reading the archive", done, len(names))
        contents.conversations.append(entries.parse(name, shape))
    _check_references(contents)
    try:
        if contents.overlay.policy:
            Policy().from_hindsight(contents.overlay.policy)
    except InvalidInputError as error:
        raise refusal(f"{_OVERLAY} is damaged ({error})") from None
    return contents


def _check_references(contents: Contents) -> None:
    turns, facts = contents.turns, contents.facts
    uuids = {turn.uuid for turn in turns}
    cited = {uuid for fact in facts for span in fact.spans for uuid in (fact.turn, *span[:2])}
    if len(uuids) < len(turns) or len({fact.id for fact in facts}) < len(facts):
        raise refusal("the archive is damaged: it holds a turn or a fact twice")
    if cited - uuids or not all(fact.spans for fact in facts) or not all(c.turns for c in contents.conversations):
        raise refusal("the archive is damaged: a fact or a conversation has lost its turns")


def _read_hindsights(
    database: Database, entries: Entries, manifest: _Manifest, names: list[str], progress: Progress
) -> Contents:
    def memories(name: str) -> list[Memory]:
        return entries.parse(name, TypeAdapter(Many[Memory])) if name in entries else []

    converter = Converter(database, memories("data/invalidated_memory_units.json"))
    shape, conversations = TypeAdapter(Document), {}
    for done, name in enumerate(names):
        progress("Reading the archive", done, len(names))
        document = entries.parse(name, shape)
        if document.id in conversations:
            raise refusal("the archive is damaged: it holds a document twice")
        conversations[document.id] = converter.conversation(document)
    observed = converter.conversation(Document(id="(observations)", facts=memories("observations.json")))
    counts = {kind: (manifest.model_extra or {}).get(f"{kind}_count") for kind in _NO_PLACE_FOR}
    left_out = [f"{kind.replace('_', ' ')}s ({n})" for kind, n in counts.items() if isinstance(n, int) and n]
    kept = [conversation for conversation in (*conversations.values(), observed) if conversation.turns]
    return Contents(manifest.source_bank_id, Overlay(origin_of(database)), kept, left_out)

"""Writes Hindsight's ZIP archive. Beside the entries that a server reads go our own, which lose nothing."""

import json
import time
from collections.abc import Callable
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from pydantic import TypeAdapter

from engine.archive.contents import FOLDER, VERSION, Contents, KeptConversation, KeptFact, Overlay
from engine.archive.spelling import dialogue_line, document_id, labels, stamp, with_reason
from engine.progress import Progress

SCHEMA_VERSION = 1
_CHUNK_CHARACTERS = 3000  # the server's own size
_QUICK_COMPRESSION = 3


def write_archive(
    contents: Contents, file: IO[bytes], digest: Callable[..., str], progress: Progress, for_server: bool = False
) -> None:
    ours, total = TypeAdapter(KeptConversation), len(contents.conversations)
    manifest = {
        "schema_version": SCHEMA_VERSION,
        "source_bank_id": contents.bank,
        "exported_at": stamp(time.time()),
        "archive_type": "documents",
        "document_count": total,
        "fact_count": len(contents.facts),
        **({} if for_server else {"hindsight_tui_version": VERSION}),
    }
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=_QUICK_COMPRESSION) as archive:
        archive.writestr("manifest.json", json.dumps(manifest, indent=2))
        if not for_server:
            archive.writestr(f"{FOLDER}/bank.json", TypeAdapter(Overlay).dump_json(contents.overlay))
        for index, conversation in enumerate(contents.conversations):
            progress("Exporting", index, total)
            document = _document(conversation, document_id(conversation.agent, conversation.session, digest))
            archive.writestr(f"documents/{index:06}.json", json.dumps(document, ensure_ascii=False))
            if not for_server:
                archive.writestr(f"{FOLDER}/conversations/{index:06}.json", ours.dump_json(conversation))


def _document(conversation: KeptConversation, name: str) -> dict[str, Any]:
    chunks: list[str] = []
    chunk_of: dict[str, int] = {}
    for turn in conversation.turns:
        if text := "".join(turn.sentences).strip():
            line = dialogue_line(turn.role, text, turn.said_at)
            if chunks and len(chunks[-1]) + len(line) < _CHUNK_CHARACTERS:
                chunks[-1] += f"\n{line}"
            else:
                chunks.append(line)
            chunk_of[turn.uuid] = len(chunks) - 1
    tags = ["source:chat", f"harness:{conversation.agent}"]
    return {
        "id": name,
        "original_text": "\n".join(chunks),
        "tags": tags,
        "created_at": stamp(conversation.turns[0].said_at),
        "chunks": [{"chunk_index": index, "chunk_text": text} for index, text in enumerate(chunks)],
        "facts": [{**_fact(fact), "chunk_index": chunk_of.get(fact.turn), "tags": tags} for fact in conversation.facts],
    }


def _fact(fact: KeptFact) -> dict[str, Any]:
    # A server knows nothing of supersession, and would hand an agent the old decision as if it held.
    text = f"(Since replaced.) {fact.text}" if fact.superseded_by else fact.text
    return {
        "text": with_reason(text, fact.reason).replace("\0", ""),  # PostgreSQL cannot store it
        "fact_type": "world" if fact.author == "user" else "experience",
        "mentioned_at": stamp(fact.said_at),
        "event_date": stamp(fact.said_at),
        "entities": fact.entities,
        "metadata": labels(fact.kind, fact.author),
    }

"""Applies a bank's policy to what it has already stored."""

from collections import Counter
from collections.abc import Sequence

from sqlmodel import select

from engine.defense.detect.match import Match
from engine.defense.knowledge import Knowledge
from engine.defense.restore import restore_turns
from engine.defense.stored import Erasure, erase_new_copies, survey
from engine.defense.values import PolicyEffect
from engine.progress import Progress
from engine.sources.turn import Transcript
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.tables import ConversationRow


def enforce(
    database: Database, bank_id: int, transcripts: Sequence[Transcript], dry_run: bool, progress: Progress
) -> PolicyEffect:
    knowledge = Knowledge(database)

    def find(text: bytes) -> list[Match]:
        return [match for match in knowledge.find(text, bank_id) if knowledge.action(match, bank_id) != "off"]

    def blocks(match: Match) -> bool:
        return knowledge.action(match, bank_id) == "block"

    found = survey(database, bank_id, find, progress=progress)
    if knowledge.follows_more:  # bare copies may come before the text that gave a value away
        found = survey(database, bank_id, find, progress=progress)
    with database.reading() as connection:
        conversations = connection.execute(select(ConversationRow).where(ConversationRow.bank_id == bank_id)).all()
    sessions = {transcript.session for transcript in transcripts}
    on_disk = {conversation.id for conversation in conversations if conversation.session in sessions}
    blocked = sum(any(map(blocks, hit.matches)) for hit in found.turns)
    effect = PolicyEffect(
        len(found.turns) - blocked,
        blocked,
        len(found.facts),
        dict(Counter(match.rule for hit in found.turns for match in hit.matches)),
        sum(hit.row.conversation_id not in on_disk for hit in found.turns),
        restore_turns(database, bank_id, transcripts, dry_run),
    )
    if found and not dry_run:
        with database.writing() as connection:
            knowledge.save(connection)
            Erasure(Changes(database, connection, bank_id), find, blocks).run(found)
        database.erase_freed_bytes()
        erase_new_copies(database)
    return effect

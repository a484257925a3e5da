"""Moves everything in one bank into another."""

from sqlalchemy import delete, update
from sqlmodel import col, select

from engine.curate.removal import remove_turns
from engine.defense.memory_scan import memory_path
from engine.errors import InvalidInputError
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.leak_tables import PlaceRow, ScannedRow
from engine.store.migrations import schema
from engine.store.tables import BankRow, ConversationRow, FactRow, RemovalRow, TombstoneRow, TurnRow
from engine.store.turns import last_turn


def merge_banks(database: Database, source: int, target: int) -> None:
    """The target's Memory Defense policy holds from then on."""
    if source == target:
        raise InvalidInputError("a bank cannot be merged into itself")
    with database.writing() as connection:
        leaving, staying = Changes(database, connection, source), Changes(database, connection, target)
        _drop_doubles(leaving, staying)
        _join_conversations(leaving, target)
        leaving.announce_removal_of_all()
        leaving.words_erased()
        moved = update(FactRow).where(col(FactRow.bank_id) == source).values(revision=staying.revision)
        connection.execute(moved)
        for scanned in (PlaceRow, ScannedRow):  # the next scan of the target finds them again
            connection.execute(delete(scanned).filter_by(path=memory_path(source)))
        for table in schema().tables.values():
            if "bank_id" in table.c and table.name != RemovalRow.__tablename__:
                mine = table.c.bank_id == source
                connection.execute(update(table).prefix_with("OR IGNORE").where(mine).values(bank_id=target))
                connection.execute(delete(table).where(mine))
        connection.execute(update(BankRow).where(col(BankRow.id) == source).values(followed=False))
        connection.execute(update(BankRow).where(col(BankRow.id) == target).values(followed=True))
        staying.record("merged")
    database.erase_freed_bytes()


def _drop_doubles(leaving: Changes, staying: Changes) -> None:
    """Of a turn that both banks read, the copy that the user erased words from is kept."""
    for loser, winner in ((leaving, staying), (staying, leaving)):
        buried_here, buried_there = (
            select(TombstoneRow.key).where(TombstoneRow.bank_id == side.bank_id) for side in (loser, winner)
        )
        outdated = col(TurnRow.uuid).in_(buried_there), col(TurnRow.uuid).not_in(buried_here)
        remove_turns(
            loser, loser.connection.execute(select(TurnRow).filter_by(bank_id=loser.bank_id).where(*outdated)).all()
        )
    theirs = select(TurnRow.uuid).where(TurnRow.bank_id == staying.bank_id).correlate(None)
    doubles = select(TurnRow).where(TurnRow.bank_id == leaving.bank_id, col(TurnRow.uuid).in_(theirs))
    remove_turns(leaving, leaving.connection.execute(doubles).all())


def _join_conversations(leaving: Changes, target: int) -> None:
    connection = leaving.connection
    theirs = connection.execute(select(ConversationRow).where(ConversationRow.bank_id == target)).all()
    ids = {(each.agent, each.session): each.id for each in theirs}
    for ours in connection.execute(select(ConversationRow).where(ConversationRow.bank_id == leaving.bank_id)).all():
        if joined := ids.get((ours.agent, ours.session)):
            last = last_turn(connection, joined)
            position, exchange = (last.position, last.exchange) if last else (0, 0)
            after = {"position": TurnRow.position + position, "exchange": TurnRow.exchange + exchange}
            turns = update(TurnRow).where(col(TurnRow.conversation_id) == ours.id)
            connection.execute(turns.values(conversation_id=joined, **after))

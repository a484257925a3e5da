"""Whether a bank has caught up, and what is wrong if anything is."""

from sqlalchemy import func
from sqlmodel import select

from engine.banks.plugin import PluginSettings
from engine.banks.registry import Registry
from engine.errors import HolderSilentError
from engine.llm.background import problem as llm_problem
from engine.remote.sharing import sharing_problems
from engine.service.backlog import banks_behind
from engine.service.service import Service
from engine.store.database import Database
from engine.store.meta import read_meta
from engine.store.tables import FactRow, FileRow
from engine.sync import Sync
from engine.values import Status


def bank_status(database: Database, service: Service, bank_id: int) -> Status:
    registry, home = Registry(database), database.home
    sync = Sync(database, home, bank_id)
    mutes = sync.mutes()
    problems = [PluginSettings.load(home.roots).problem]
    problems.append(mutes.conversations and f"conversations are not retained: {mutes.conversations}")
    problems.append(mutes.injection and f"nothing is injected: {mutes.injection}")
    if bank_id not in registry.names(followed_only=True):
        problems.append('this repository is not followed; run "hindsight-tui" or "hindsight-tui sync" in it')
    try:
        holder = service.holder_state()
    except HolderSilentError as error:
        holder = None
        problems.append(str(error))
    unread = sync.unread(registry.transcripts(home.roots).get(bank_id, [])) or sync.has_new_commits()
    behind = bank_id in banks_behind(database)
    skipped = select(func.total(FileRow.damaged), func.total(FileRow.unknown)).where(FileRow.bank_id == bank_id)
    with database.reading() as connection:
        facts = connection.scalars(select(func.count()).where(FactRow.bank_id == bank_id)).one()
        damaged, unknown = connection.execute(skipped).one()
        problems += [read_meta(connection, "model problem"), *(holder.problems if holder else ())]
    problems += [llm_problem(database, bank_id), *sharing_problems(database, bank_id)]
    return Status(
        bank=registry.names()[bank_id],
        synced=not unread and not behind,
        watching=holder is not None and bank_id in holder.followed,
        facts=facts,
        damaged_lines=int(damaged),
        unknown_records=int(unknown),
        problems=list(dict.fromkeys(filter(None, problems))),
    )

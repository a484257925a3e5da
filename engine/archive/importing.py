"""Imports an archive that has been read: screen it, then store all of it or none."""

from dataclasses import dataclass, replace

from sqlmodel import select

from engine.archive.adoption import Adopted, Adoption
from engine.archive.cleaning import Cleaning
from engine.archive.contents import Contents
from engine.archive.replay import replay
from engine.banks.registry import Registry
from engine.defense.knowledge import Knowledge
from engine.defense.policies import load_policies, save_policy
from engine.defense.stored import erase_new_copies
from engine.progress import Progress
from engine.retain.refine import refine
from engine.store.changes import Changes
from engine.store.database import Database
from engine.store.tables import FactRow, TurnRow


@dataclass(frozen=True, slots=True)
class Imported:
    added: Adopted
    erased: int  # facts of this bank that the archive's had deleted or reworded
    secrets: int  # values that screening took out
    took_rules: bool  # the bank now has the archive's Memory Defense rules, which differ from those it had


def import_contents(database: Database, bank_id: int, contents: Contents, progress: Progress) -> Imported:
    """The text is screened by the bank's rules as they were, whatever rules the archive brings."""
    knowledge = Knowledge(database)
    cleaned = Cleaning(knowledge, bank_id).run(contents, progress)
    progress("Storing", 0, 1)
    before = _words_of_facts(database, bank_id)
    with database.writing() as connection:
        knowledge.save(connection)
        changes = Changes(database, connection, bank_id)
        took_rules = _take_rules(changes, contents.overlay.policy)
        added = Adoption(changes, contents).run(cleaned)
        changes.record("imported", turns=added.turns, facts=added.facts)
    replay(database, bank_id, contents)
    erase_new_copies(database)
    database.erase_freed_bytes()
    erased = len(before.items() - _words_of_facts(database, bank_id).items()) if before else 0
    if contents.overlay.policy is None:  # a server's conversations, whose decisions are still to be found
        refine(database, bank_id, progress)
        added = replace(added, facts=len(_words_of_facts(database, bank_id).keys() - before.keys()))
    if not (registry := Registry(database)).folders(bank_id):  # so following it opts no repository in
        registry.follow(bank_id)
    return Imported(added, erased, len(cleaned.secrets), took_rules)


def _words_of_facts(database: Database, bank_id: int) -> dict[str, str]:
    with database.reading() as connection:
        facts = connection.execute(select(FactRow.id, FactRow.gist).where(FactRow.bank_id == bank_id)).all()
    return {fact_id: gist for fact_id, gist in facts}


def _take_rules(changes: Changes, rules: str | None) -> bool:
    """Unless the user has set the bank's rules, or has relied on the ones it has."""
    connection, policies = changes.connection, load_policies(changes.connection)
    in_use = connection.scalar(select(TurnRow.id).where(TurnRow.bank_id == changes.bank_id).limit(1))
    if rules is None or in_use or changes.bank_id in policies:
        return False
    if (policy := policies[None].from_hindsight(rules)) == policies[None]:
        return False
    save_policy(connection, changes.bank_id, policy)
    changes.record("policy", imported=True)
    return True

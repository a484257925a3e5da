"""Where policies are kept: one with each bank, and a default for new banks."""

import secrets

from sqlalchemy import Connection, update
from sqlmodel import col, select

from engine.defense.policy import Policy
from engine.store.meta import read_meta, write_meta
from engine.store.tables import BankRow

Policies = dict[int | None, Policy]  # the default is under None
_DEFAULT = "default_policy"
_EDITION = "defense_edition"
PARDONS = "defense_pardons"  # changes when a value is forgotten or stops being harmless, so that files are read again


def load_policies(connection: Connection) -> Policies:
    own = connection.execute(select(BankRow.id, BankRow.policy).where(col(BankRow.policy).is_not(None))).all()
    return {None: Policy.parse(read_meta(connection, _DEFAULT))} | {bank: Policy.parse(stored) for bank, stored in own}


def save_policy(connection: Connection, bank_id: int | None, policy: Policy) -> None:
    if bank_id is None:
        # Banks in use keep the rules that they have had so far.
        in_use = update(BankRow).where(
            col(BankRow.policy).is_(None), col(BankRow.followed) | (col(BankRow.revision) > 0)
        )
        connection.execute(in_use.values(policy=load_policies(connection)[None].stored()))
        write_meta(connection, _DEFAULT, policy.stored())
    else:
        connection.execute(update(BankRow).where(col(BankRow.id) == bank_id).values(policy=policy.stored()))
    announce_change(connection)


def edition(connection: Connection) -> str:
    """Differs whenever screening would: after a change of policy, a new fingerprint, a purge or a harmless value."""
    return read_meta(connection, _EDITION)


def announce_change(connection: Connection) -> None:
    write_meta(connection, _EDITION, secrets.token_hex(8))

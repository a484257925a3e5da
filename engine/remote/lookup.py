"""Finds on a server the bank, fact or document that the user named, perhaps by a part of its name."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from engine.banks.registry import short_name
from engine.errors import InvalidInputError, NotFoundError
from engine.remote.client import Client, Json
from engine.remote.fact_list import plainest_word
from engine.text import fold

Route = Callable[..., str]  # from the parts of a path below one bank


@dataclass(frozen=True, slots=True)
class ListedBank:
    name: str
    facts: int


def list_banks(client: Client) -> list[ListedBank]:
    banks = (ListedBank(bank["bank_id"], bank.get("fact_count") or 0) for bank in client.items("banks", key="banks"))
    return sorted(banks, key=lambda bank: bank.name.casefold())


def bank_named(client: Client, name: str, create: bool) -> str:
    names = [bank.name for bank in list_banks(client)]
    found = [name] if name in names else [full for full in names if fold(short_name(full)) == fold(name)]
    if len(found) > 1:
        raise InvalidInputError(f"{name!r} could be {' or '.join(found)}")
    if not found and not create:
        others = f"it has {', '.join(names[:5])}{' and more' * (len(names) > 5)}" if names else "it has none"
        raise NotFoundError(f"{client.server.name} has no bank named {name!r} ({others}); choose one with --bank")
    return found[0] if found else name


def memory_named(client: Client, path: Route, fact_id: str) -> Json:
    start = fact_id.strip().lower()
    found = [start]
    try:
        uuid.UUID(start)
    except ValueError:
        listed = client.items(path("memories", "list")) if start else iter(())
        found = [memory["id"] for memory in listed if memory["id"].startswith(start)]
    if len(found) > 1:
        raise InvalidInputError("several facts have an id that starts that way; give more of it")
    memory = client.get(path("memories", found[0])) if found else None
    if memory is None or memory.get("state") == "invalidated":
        raise NotFoundError('no fact has that id; run "hindsight-tui facts" to see ids')
    return memory


def documents_starting(client: Client, path: Route, start: str) -> list[str]:
    with suppress(NotFoundError):
        return [client.get(path("documents", start))["id"]]
    return [
        each["id"] for each in client.items(path("documents"), q=plainest_word(start)) if each["id"].startswith(start)
    ]

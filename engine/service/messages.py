"""Values as they cross the socket. `dataclasses.asdict` makes them; these read them back."""

from pathlib import Path
from typing import Any

from engine.home import Roots
from engine.values import Fact, FactFilter, Hit, HolderState, Query, Recalled, Source, Work


def roots_from(paths: list[str]) -> Roots:
    return Roots(*map(Path, paths))


def query_from(data: dict[str, Any]) -> Query:
    wanted = FactFilter(**{**data["filter"], "kinds": tuple(data["filter"]["kinds"])})
    return Query(**{**data, "filter": wanted, "strategies": tuple(data["strategies"])})


def recalled_from(data: dict[str, Any]) -> Recalled:
    return Recalled([Hit(**{**hit, "fact": _fact_from(hit["fact"])}) for hit in data["hits"]], data["notices"])


def state_from(data: dict[str, Any]) -> HolderState:
    return HolderState(**{**data, "work": data["work"] and Work(**data["work"])})


def _fact_from(data: dict[str, Any]) -> Fact:
    source = Source(**{**data["source"], "turns": tuple(data["source"]["turns"])})
    return Fact(**{**data, "entities": tuple(data["entities"]), "source": source})

"""Values as they cross the socket. `dataclasses.asdict` makes them; these read them back."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.home import Roots
from engine.text import encodable
from engine.values import Fact, FactFilter, Hit, HolderState, Query, Recalled, Source, Work, fact_as_data, fields_of

if TYPE_CHECKING:
    from engine.inject.prompts import Prompt


def prompt_from(data: dict[str, Any]) -> "Prompt":
    from engine.inject.prompts import Prompt

    paths = {
        "directory": Path(data["directory"]),
        "transcript": Path(data["transcript"]) if data["transcript"] else None,
    }
    return Prompt(
        **{**data, **paths, "roots": roots_from(data["roots"]), "session": encodable(data["session"])},
        started_at=data["asked_at"],
    )


def roots_from(paths: list[str]) -> Roots:
    return Roots(*map(Path, paths))


def query_from(data: dict[str, Any]) -> Query:
    wanted = FactFilter(**{**data["filter"], "kinds": tuple(data["filter"]["kinds"])})
    return Query(**{**data, "filter": wanted, "strategies": tuple(data["strategies"])})


def recalled_as_data(recalled: Recalled) -> dict[str, Any]:
    hits = [{**fields_of(hit), "fact": fact_as_data(hit.fact)} for hit in recalled.hits]
    return {"hits": hits, "notices": recalled.notices}


def recalled_from(data: dict[str, Any]) -> Recalled:
    return Recalled([Hit(**{**hit, "fact": _fact_from(hit["fact"])}) for hit in data["hits"]], data["notices"])


def state_from(data: dict[str, Any]) -> HolderState:
    return HolderState(**{**data, "work": data["work"] and Work(**data["work"])})


def _fact_from(data: dict[str, Any]) -> Fact:
    source = Source(**{**data["source"], "turns": tuple(data["source"]["turns"])})
    return Fact(**{**data, "entities": tuple(data["entities"]), "source": source})

"""Screens turns, which is the only way to make one that can be stored."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.retain.intake import ScreenedTurn
from engine.retain.sentences import split_sentences
from engine.sources.turn import Turn
from engine.store.database import Database

if TYPE_CHECKING:
    from engine.defense.screen import Screen


def screen_turns(database: Database, screen: "Screen", turns: Sequence[Turn]) -> list[ScreenedTurn]:
    paths = sorted({path for turn in turns for path in turn.paths})
    results = screen.many([*(turn.text for turn in turns), *paths])
    screen.save()
    safe_paths = {path: result.text for path, result in zip(paths, results[len(turns) :], strict=True)}
    return [
        ScreenedTurn(
            turn.uuid,
            database.digest("turn", turn.role, repr(turn.said_at), turn.text),
            turn.role,
            turn.via,
            turn.said_at,
            bool(turn.text),
            split_sentences(result.text),
            [safe_paths[path] for path in turn.paths if safe_paths[path]],
            result.blocked,
            result.rules,
        )
        for turn, result in zip(turns, results, strict=False)
    ]

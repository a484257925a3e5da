"""What the hook does by itself when no lease holder answers. It never opens Chroma, writes an index or downloads."""

from typing import Any

from engine.home import Home
from engine.service.messages import prompt_from
from engine.service.model_slot import ModelSlot, model_name


def answer_prompt(home: Home, request: dict[str, Any], reply: dict[str, Any]) -> None:
    model = ModelSlot(home)
    model.warm()  # first, so that it loads while the rest is imported
    from engine.inject.prompts import PromptDesk
    from engine.service.service import Service
    from engine.store.database import Database

    database = Database(home)
    desk = PromptDesk(database, Service(database, model).recall_cold)
    desk.answer(prompt_from(request), reply)
    desk.close()


def store_conversation(home: Home, request: dict[str, Any]) -> None:
    """Each step commits, so whatever the hook has time for is kept."""
    from engine.curate.succession import infer_successors
    from engine.recall.vectors import embed_pending
    from engine.service.backlog import QUICK_BACKLOG, backlog
    from engine.store.database import Database
    from engine.sync import sync_conversation

    database = Database(home)
    bank_id = sync_conversation(database, home, prompt_from(request).session)
    quick = bank_id and 0 < backlog(database, bank_id, model_name(home)) <= QUICK_BACKLOG
    if bank_id and quick and (encoder := ModelSlot(home).ready()):
        embed_pending(database, bank_id, encoder)
        infer_successors(database, bank_id)

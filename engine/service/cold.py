"""What the hook does by itself when no lease holder answers. It never opens Chroma, writes an index or downloads."""

import threading
from contextlib import suppress
from typing import Any

from engine.errors import ModelUnavailableError
from engine.home import Home
from engine.progress import quietly
from engine.service.messages import prompt_from
from engine.service.model_slot import ModelSlot, model_name

_FACTS_AT_ONCE = 16


def answer_prompt(home: Home, request: dict[str, Any], reply: dict[str, Any]) -> None:
    model = ModelSlot(home)
    threading.Thread(target=model.warm, daemon=True).start()  # first, so that it loads while the rest is imported
    from engine.inject.prompts import PromptDesk
    from engine.service.service import Service
    from engine.store.database import Database

    database = Database(home)
    service = Service(database)
    service.cold_model = model
    desk = PromptDesk(database, service.recall_cold)
    desk.answer(prompt_from(request), reply)
    desk.close()


def store_conversation(home: Home, request: dict[str, Any]) -> None:
    """Each step commits, so whatever the hook has time for is kept."""
    from engine.curate.links import infer_successors
    from engine.recall.encoder import DEFAULT_MODEL, load_encoder
    from engine.recall.vectors import embed_pending
    from engine.retain.refine import refine
    from engine.service.backlog import QUICK_BACKLOG, backlog
    from engine.store.database import Database
    from engine.sync import sync_conversation

    database, prompt = Database(home), prompt_from(request)
    bank_id, name = sync_conversation(database, home, prompt.session), model_name(home)
    if bank_id and backlog(database, bank_id, name) <= QUICK_BACKLOG:
        with suppress(ModelUnavailableError):
            encoder = load_encoder(home.cache, name, download=False)
            refine(database, bank_id, encoder.embed if name == DEFAULT_MODEL else None, quietly)
            while embed_pending(database, bank_id, encoder, _FACTS_AT_ONCE):
                pass
            infer_successors(database, bank_id)

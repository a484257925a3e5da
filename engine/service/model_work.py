"""What the model adds to the store: better facts, their vectors, and which of them replaces which."""

from concurrent.futures import Future, ThreadPoolExecutor

from engine.curate.links import infer_successors
from engine.pacing import in_background, run_in_background
from engine.progress import Progress
from engine.recall.encoder import DEFAULT_MODEL, Encoder
from engine.recall.vectors import embed_rows, pending_rows
from engine.retain.refine import refine
from engine.store.database import Database

_FACTS_AT_ONCE = 64


def apply_model(database: Database, bank_id: int, encoder: Encoder, progress: Progress) -> None:
    """Newest first. Each step commits, so being cut off loses only that step."""
    _refine_and_embed(database, bank_id, encoder, progress)
    with database.reading() as connection:
        rows = pending_rows(connection, bank_id, encoder.name)
    for done in range(0, len(rows), _FACTS_AT_ONCE):
        progress("Embedding facts", done, len(rows))
        embed_rows(database, encoder, rows[done : done + _FACTS_AT_ONCE])
    infer_successors(database, bank_id)


def _refine_and_embed(database: Database, bank_id: int, encoder: Encoder, progress: Progress) -> None:
    """Extraction is mostly Python and fills one core, so the other embeds the facts that it has finished."""
    waiting: list[int] = []
    # The extractor's classifier was trained on the default model's vectors.
    embed = encoder.embed if encoder.name == DEFAULT_MODEL else None
    with ThreadPoolExecutor(1, initializer=run_in_background, initargs=(in_background(),)) as embedder:
        embedding: Future[None] = embedder.submit(lambda: None)

        def embed_waiting(rows: list[int]) -> None:
            nonlocal embedding
            waiting.extend(rows)
            if embedding.done():
                embedding.result()
                embedding = embedder.submit(embed_rows, database, encoder, waiting[:_FACTS_AT_ONCE])
                del waiting[:_FACTS_AT_ONCE]

        refine(database, bank_id, embed, progress, embed_waiting)
        embedding.result()

"""What the LLM has said of which fact replaces which."""

from sqlalchemy import Connection, text

# CROSS fixes the order of the joins: left to itself, SQLite pairs every decision with every other first.
_VERDICTS = text("""
    SELECT older.id, newer.id, replaces FROM llm_verdict AS verdict
    CROSS JOIN fact AS older INDEXED BY fact_gist ON older.bank_id = :bank AND older.gist = verdict.older
    CROSS JOIN fact AS newer INDEXED BY fact_gist ON newer.bank_id = :bank AND newer.gist = verdict.newer
    WHERE verdict.bank_id = :bank AND replaces IS NOT NULL AND older.said_at < newer.said_at
        AND older.kind IN ('decision', 'rule') AND newer.kind IN ('decision', 'rule')
    ORDER BY newer.said_at DESC
""")


def with_verdicts(connection: Connection, bank_id: int, inferred: dict[str, str]) -> dict[str, str]:
    """Each fact's successor, by the LLM where it was asked and as inferred elsewhere. The earliest successor wins."""
    verdicts = connection.execute(_VERDICTS, {"bank": bank_id}).all()
    denied = {(older, newer) for older, newer, replaces in verdicts if not replaces}
    upheld = {older: newer for older, newer in inferred.items() if (older, newer) not in denied}
    return upheld | {older: newer for older, newer, replaces in verdicts if replaces}

"""What the LLM has said of which fact replaces which."""

from sqlalchemy import Connection, text

_VERDICTS = text("""
    SELECT older.id, newer.id, replaces FROM llm_verdict AS verdict
    JOIN fact AS older ON older.bank_id = :bank AND older.gist = verdict.older AND older.kind IN ('decision', 'rule')
    JOIN fact AS newer ON newer.bank_id = :bank AND newer.gist = verdict.newer AND newer.kind IN ('decision', 'rule')
    WHERE verdict.bank_id = :bank AND replaces IS NOT NULL AND older.said_at < newer.said_at
    ORDER BY newer.said_at DESC
""")


def with_verdicts(connection: Connection, bank_id: int, inferred: dict[str, str]) -> dict[str, str]:
    """Each fact's successor, by the LLM where it was asked and as inferred elsewhere. The earliest successor wins."""
    verdicts = connection.execute(_VERDICTS, {"bank": bank_id}).all()
    denied = {(older, newer) for older, newer, replaces in verdicts if not replaces}
    upheld = {older: newer for older, newer in inferred.items() if (older, newer) not in denied}
    return upheld | {older: newer for older, newer, replaces in verdicts if replaces}

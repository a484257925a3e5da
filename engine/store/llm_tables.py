"""The tables of LLM extraction and of insights."""

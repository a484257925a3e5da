"""Handing memory back to an agent: what a prompt is given, and the record of it."""

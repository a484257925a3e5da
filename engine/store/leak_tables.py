"""The tables of Memory Defense."""

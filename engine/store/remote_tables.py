"""The tables that record what was sent to servers."""

"""The agents' own files: which there are, what text they hold, and how to overwrite it."""

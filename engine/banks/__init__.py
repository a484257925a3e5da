"""Which bank a directory belongs to, and what is switched on for it."""

"""The views, of which the app shows one at a time."""

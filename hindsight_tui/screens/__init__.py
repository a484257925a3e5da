"""The views that the app switches between, and its dialogs."""

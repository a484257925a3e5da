"""Widgets that act on a bank, and open dialogs to do so."""

"""Widgets that show what they are given."""

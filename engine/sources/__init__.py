"""Readers of what agents leave on disk, all yielding the same `Turn`."""

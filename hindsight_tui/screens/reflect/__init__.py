"""The Reflect view and its four panels."""

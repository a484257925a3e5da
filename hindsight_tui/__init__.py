"""The front ends: the Textual app, the command line and what agents call."""

"""Hindsight servers: their banks, auditing them, and sharing a local bank through one."""

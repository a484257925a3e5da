"""Moves a bank out to a file and in from one."""

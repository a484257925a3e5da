"""The memory engine. It has no terminal code, and importing the package loads nothing heavy."""

VERSION = "0.2.0"

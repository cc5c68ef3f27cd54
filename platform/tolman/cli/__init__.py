"""The command line, and all that prints to a terminal."""

from tolman.cli.arguments import main

__all__ = ["main"]

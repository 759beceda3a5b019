"""The command line: parse, call, print."""

from hvsm.cli.app import app, main

__all__ = ["app", "main"]

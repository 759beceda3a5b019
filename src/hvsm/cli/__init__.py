"""The command line: parse, call, print."""

from hvsm.cli.app import app_of, main

__all__ = ["app_of", "main"]

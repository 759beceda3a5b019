"""The `hvsm` command: its subcommands, and how a failure ends."""

import io
import logging
import os
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated, NoReturn

from typer import Exit, Option, Typer

from hvsm.cli.options import with_groups
from hvsm.cli.terminal import Messages, note, progress, say
from hvsm.errors import HvsmError

# Each command, in the order of --help, and the module that has the function of its name.
COMMANDS = {
    "index": "writing",
    "search": "querying",
    "similar": "querying",
    "classify": "classifying",
    "keywords": "keywords",
    "analyze": "analyzing",
    "fit": "fitting",
    "evaluate": "evaluating",
    "duplicates": "sorting",
    "topics": "sorting",
    "audit": "sorting",
    "delete": "writing",
    "rebuild": "writing",
    "upgrade": "managing",
    "info": "managing",
    "export": "managing",
    "drop": "managing",
    "attach": "attaching",
    "sync": "attaching",
    "detach": "attaching",
    "serve": "serving",
}


def app_of(names: Iterable[str] = COMMANDS) -> Typer:
    app = Typer(
        name="hvsm",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_describe)
    for name in names:
        module = import_module(f"hvsm.cli.{COMMANDS[name]}")
        app.command()(with_groups(getattr(module, name)))
    return app


def _say_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"hvsm {version('hvsm')}")
        raise Exit


def _describe(
    version: Annotated[
        bool, Option("--version", callback=_say_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Search, compare and label documents with one vector per part of speech."""


def main() -> None:
    # Data is UTF-8 with its own line ends, whatever the locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    logger = logging.getLogger("hvsm")
    logger.handlers, logger.propagate = [Messages()], False
    logger.setLevel(logging.INFO)
    sys.unraisablehook = _report_unraisable
    try:
        try:
            # Setting up every command would slow the start of the one that is asked for.
            app_of(COMMANDS.keys() & sys.argv[1:2] or COMMANDS)(prog_name="hvsm")
        finally:
            progress.clear()
            sys.stdout.flush()
    except HvsmError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Free some, or work on a part of the input at a time.")
    except OSError as error:
        # What is left in the buffer cannot be written either, and Python would try at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(1)
        _fail(f"{error.filename or 'Cannot write the output'}: {error.strerror or error}.")


def _report_unraisable(failure: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that strikes inside a finalizer, and would print its traceback."""
    if not isinstance(failure.exc_value, KeyboardInterrupt):
        sys.__unraisablehook__(failure)


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(1)

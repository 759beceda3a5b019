"""The `hvsm` command: its subcommands, and how a failure ends."""

import io
import logging
import os
import sys
from typing import Annotated, NoReturn

from typer import Exit, Option, Typer

from hvsm.cli.analyzing import analyze
from hvsm.cli.classifying import classify
from hvsm.cli.evaluating import evaluate
from hvsm.cli.fitting import fit
from hvsm.cli.keywords import keywords
from hvsm.cli.managing import drop, export, info
from hvsm.cli.options import with_groups
from hvsm.cli.querying import search, similar
from hvsm.cli.serving import serve
from hvsm.cli.sorting import audit, duplicates, topics
from hvsm.cli.terminal import Messages, note, progress, say
from hvsm.cli.writing import delete, index, rebuild
from hvsm.errors import HvsmError

app = Typer(
    name="hvsm",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (
    index, search, similar, classify, keywords, analyze, fit, evaluate, duplicates, topics, audit,
    delete, rebuild, info, export, drop, serve,
):  # fmt: skip
    app.command()(with_groups(command))


def _say_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"hvsm {version('hvsm')}")
        raise Exit


@app.callback()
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
    try:
        try:
            app(prog_name="hvsm")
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


def _fail(message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(1)

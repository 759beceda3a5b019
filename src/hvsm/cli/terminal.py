"""What people read: progress and warnings on stderr, tables on stdout. Users' text stays text."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise

from rich.cells import cell_len
from typer import confirm

# Controls, and the marks that reorder or break a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 1.0
_LOG_SECONDS = 5.0
_REDRAW_SECONDS = 0.1


def printable(text: str) -> str:
    """One line, with anything that a terminal would obey spelled out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_json(line: str) -> str:
    """The same, in escapes that JSON knows."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", line)


class _Status:
    """One line that is rewritten on a terminal, and repeated now and then in a log."""

    def __init__(self) -> None:
        self._next = time.monotonic() + _QUIET_SECONDS
        self._width = 0

    def __call__(self, stage: str, done: int) -> None:
        if time.monotonic() < self._next:
            return
        line, is_live = f"{stage}: {done:,}", sys.stderr.isatty()
        self._next = time.monotonic() + (_REDRAW_SECONDS if is_live else _LOG_SECONDS)
        sys.stderr.write(f"\r{line:{self._width}}" if is_live else f"{line}\n")
        sys.stderr.flush()
        self._width = max(self._width, len(line)) * is_live

    def clear(self) -> None:
        if self._width:
            sys.stderr.write(f"\r{'':{self._width}}\r")
            sys.stderr.flush()
            self._width = 0


progress = _Status()


def note(message: str) -> None:
    progress.clear()
    sys.stderr.write(printable(message) + "\n")


def agrees(question: str) -> bool:
    progress.clear()
    try:
        return confirm(printable(question), err=True)
    except RuntimeError:  # Typer's Abort: there is no one to answer.
        return False


def warn(message: str) -> None:
    note(f"Warning: {message}")


def say(line: str = "") -> None:
    progress.clear()
    sys.stdout.write(printable(line).rstrip() + "\n")


def say_marked(line: str, spans: Iterable[tuple[int, int]], *, indent: int) -> None:
    """On a terminal, the spans are bold."""
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb" or os.environ.get("NO_COLOR"):
        return say(" " * indent + line)
    cuts = pairwise([0, *chain.from_iterable(spans), len(line)])
    pieces = (printable(line[start:end]) for start, end in cuts)
    marked = (f"\x1b[1m{piece}\x1b[0m" if n % 2 else piece for n, piece in enumerate(pieces))
    progress.clear()
    sys.stdout.write(" " * indent + "".join(marked) + "\n")


class Screen:
    """Stands for stdout where a writer's lines must be safe to show."""

    def write(self, line: str) -> None:
        say(line.removesuffix("\n"))


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        )
        for row in cells
    ]


def table(rows: Iterable[Sequence[str]], *, indent: int = 0) -> None:
    """Rows of equal length, in columns."""
    for line in aligned(rows):
        say(" " * indent + line)


def bar(share: float, width: int = 20) -> str:
    return "█" * round(max(share, 0.0) * width)


def some(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Messages(logging.Handler):
    """Prints what the library logs, each message once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if message not in self._said:
            self._said.add(message)
            (warn if record.levelno >= logging.WARNING else note)(message)

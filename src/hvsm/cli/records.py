"""What programs read: JSON Lines and CSV on stdout."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from hvsm.cli.terminal import printable, progress


def json_line(value: Any) -> None:
    """Dataclasses and NumPy values are written as JSON too."""
    progress.clear()
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    line = orjson.dumps(value, option=options, default=_plain).decode()
    sys.stdout.write(line.translate(_C1_ESCAPES) if sys.stdout.isatty() else line)


_C1_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError


def csv_rows(rows: Iterable[Sequence[object]]) -> None:
    """Numbers stay numbers, and text stays text in a spreadsheet and on a terminal."""
    from hvsm.corpus import spreadsheet_safe

    progress.clear()
    clean = printable if sys.stdout.isatty() else str
    csv.writer(sys.stdout).writerows(
        [spreadsheet_safe(clean(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )

"""What programs read: JSON Lines and CSV on stdout."""

import csv
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import orjson

from hvsm.cli.terminal import printable, printable_json, progress


def json_line(value: Any) -> None:
    """Dataclasses and NumPy values are written as JSON too."""
    progress.clear()
    try:
        line = orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=_plain).decode()
    except TypeError:  # orjson refuses a path that is not valid Unicode.
        line = json.dumps(value, default=_plain)
    sys.stdout.write(f"{printable_json(line) if sys.stdout.isatty() else line}\n")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return asdict(value)


def csv_rows(rows: Iterable[Sequence[object]]) -> None:
    """Numbers stay numbers, and text stays text in a spreadsheet and on a terminal."""
    from hvsm.corpus import spreadsheet_safe

    progress.clear()
    clean = printable if sys.stdout.isatty() else str
    csv.writer(sys.stdout).writerows(
        [spreadsheet_safe(clean(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )

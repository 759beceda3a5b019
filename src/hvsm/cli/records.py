"""What programs read: JSON Lines and CSV on stdout."""

import csv
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO, cast

from hvsm.cli.terminal import Screen, printable, printable_json, progress
from hvsm.records import json_bytes


def json_line(value: Any) -> None:
    progress.clear()
    line = json_bytes(value).decode()
    sys.stdout.write(f"{printable_json(line) if sys.stdout.isatty() else line}\n")


def csv_rows(rows: Iterable[Sequence[object]]) -> None:
    """Numbers stay numbers, and text stays text in a spreadsheet and on a terminal."""
    from hvsm.corpus import spreadsheet_safe

    progress.clear()
    clean = printable if sys.stdout.isatty() else str
    csv.writer(sys.stdout).writerows(
        [spreadsheet_safe(clean(cell)) if isinstance(cell, str) else cell for cell in row]
        for row in rows
    )


def own_rows(rows: Sequence[Mapping[str, Any]], format: str) -> None:
    """A user's rows, as CSV unless JSON Lines is asked for."""
    from hvsm.corpus import write_rows

    if format == "jsonl":
        for row in rows:
            json_line(row)
    else:
        progress.clear()
        write_rows(rows, cast(TextIO, Screen()) if sys.stdout.isatty() else sys.stdout)

"""What programs read: JSON Lines and CSV on stdout."""

import csv
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from hvsm.cli.terminal import printable, printable_json, progress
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

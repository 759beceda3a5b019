"""Writes documents as a source that can be read again."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import orjson

from hvsm.document import Document
from hvsm.errors import InputError

_FORMULA = re.compile(r"[\t\r]|[\s\0]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[+-]?[0-9]+)?")


def spreadsheet_safe(cell: str) -> str:
    """The cell, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell) else cell


def as_typed(cell: str) -> str:
    """Undoes `spreadsheet_safe`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def label_cell(labels: Sequence[str]) -> str:
    """One label as it is; several, or one that looks like a list, as a JSON list."""
    is_plain = len(labels) <= 1 and not "".join(labels).startswith(tuple("[({"))
    return "".join(labels) if is_plain else _json(labels)


def write_documents(documents: Iterable[Document], stream: TextIO, *, output_format: str) -> int:
    """Writes `jsonl` or `csv` to a UTF-8 stream, and returns how many documents it wrote.

    JSON Lines reads back as the same documents. CSV is for spreadsheets: see `spreadsheet_safe`.
    """
    if output_format not in ("jsonl", "csv"):
        raise InputError(f"Documents cannot be written as {output_format!r}; use jsonl or csv.")
    # Quotes on every cell keep it whole in a spreadsheet that splits at semicolons.
    table = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
    if output_format == "csv":
        table.writerow(("id", "text", "labels", "metadata"))
    count = 0
    for document in documents:
        count += 1
        # Metadata stays in an object of its own, where no key can be taken for a column.
        labels, metadata = document.labels, dict(document.metadata)
        if output_format == "jsonl":
            row = {"id": document.id, "text": document.text, "labels": labels, "metadata": metadata}
            stream.write(_json(row) + "\n")
        else:
            others = _json(metadata) if metadata else ""
            cells = (document.id, document.text, label_cell(labels), others)
            table.writerow(map(spreadsheet_safe, cells))
    return count


def _json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()

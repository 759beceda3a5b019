"""Turns rows into documents."""

import ast
import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

from hvsm.corpus.columns import Layout, no_such_column
from hvsm.corpus.limits import MAX_NESTING, TOO_DEEP
from hvsm.corpus.reading import Reading, Record
from hvsm.document import Document
from hvsm.errors import InputError

_LONGEST_LABEL_LIST = 100_000


def to_documents(
    records: Iterable[Record], reading: Reading, *, folder_labels: Sequence[str] = ()
) -> Iterator[Document]:
    """`folder_labels` go to the rows that have no label column."""
    columns = reading.columns
    paths = [name for name in columns.chosen if "." in name]
    unseen = columns.chosen
    first: Record | None = None
    found_text = False
    for number, (origin, row) in enumerate(records, 1):
        for path in paths:
            row = _lifted(row, path)
        first = first or (origin, row)
        if unseen:
            unseen = [name for name in columns.absent(list(row)) if name in unseen]
        layout = columns.layout(row)
        if not layout.texts:
            if not (found_text or reading.skip_bad_rows):
                raise columns.no_text(origin, row)
            reading.bad_row(origin, str(columns.no_text(origin, row)))
            continue
        found_text = True
        if columns.id and layout.id is None:
            reading.bad_row(origin, str(no_such_column(origin, columns.id, row)))
            continue
        try:
            id_ = _name(row[layout.id]) if layout.id else ""
            document = Document(
                id=id_ or (str(number) if columns.for_queries else ""),
                text=_text(row, layout),
                labels=_labels(row[layout.label], reading) if layout.label else folder_labels,
                metadata=_metadata(row, layout) if layout.others else {},
                origin=origin,
            )
        except ValueError as error:
            reading.bad_row(origin, str(error))
        else:
            yield document
    # Rows of JSON may each lack a column; a name that none of them has is a typing error.
    if first and not found_text:
        raise columns.no_text(*first)
    if first and unseen:
        raise no_such_column(first[0], unseen[0], first[1])


def _lifted(row: Mapping[str, Any], path: str) -> Mapping[str, Any]:
    """The row with the nested value at `a.b.c` moved to a column of that name."""
    parent, _, rest = path.partition(".")
    if path in row or not isinstance(row.get(parent), dict):
        return row
    inner = dict(_lifted(row[parent], rest))
    if rest not in inner:
        return row
    value = inner.pop(rest)
    return {**row, parent: inner or None, path: value}


def _name(value: Any) -> str:
    """A single value as the string that the file shows."""
    if type(value) is str:
        return value
    plain = _plain(value)
    if isinstance(plain, dict | list):
        raise InputError(f"expected text or a number, found {plain!r:.80}")
    if isinstance(plain, bool):
        return "true" if plain else "false"
    return "" if plain is None else str(value if isinstance(plain, float) else plain)


def _text(row: Mapping[str, Any], layout: Layout) -> str:
    if len(layout.texts) == 1 and type(text := row[layout.texts[0]]) is str:
        return text
    parts = (part for name in layout.texts for part in _each(row[name]))
    return "\n\n".join(filter(None, map(_name, parts)))


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else (value,)


def _labels(value: Any, reading: Reading) -> list[str]:
    if isinstance(value, str):
        if reading.label_separator:
            value = [label.strip() for label in value.split(reading.label_separator)]
        elif value.startswith(('["', "['", "[]")) and len(value) < _LONGEST_LABEL_LIST:
            # A list in one cell, as pandas and `hvsm export` write it.
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                value = ast.literal_eval(value)
    return [label for label in map(_name, _each(value)) if label]


def _metadata(row: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    """The other columns. An object called `metadata` (BEIR, `hvsm export`) is spread among them."""
    metadata = {name: value for name in layout.others if (value := _plain(row[name])) is not None}
    nested = metadata.get("metadata")
    if isinstance(nested, str) and nested.startswith("{"):
        with suppress(orjson.JSONDecodeError):
            nested = _plain(orjson.loads(nested))
    if isinstance(nested, dict) and nested.keys() & metadata.keys() <= {"metadata"}:
        del metadata["metadata"]
        metadata.update(nested)
    return metadata


def _plain(value: Any, depth: int = 0) -> Any:
    """A value in the types of JSON."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth > MAX_NESTING:
        raise InputError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta | UUID):
        return str(value)
    raise InputError(f"a value of type {type(value).__name__} cannot be stored; use JSON values")

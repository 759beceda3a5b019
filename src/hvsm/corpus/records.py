"""Turns rows into documents."""

import datetime
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson

from hvsm.corpus.columns import Layout, no_such_column, refuse_results
from hvsm.corpus.label_cells import labels_in_cell
from hvsm.corpus.limits import MAX_NESTING, TOO_DEEP
from hvsm.corpus.options import ReadOptions, Record
from hvsm.corpus.review import UNCHECKED, Review, take_review
from hvsm.document import RESERVED, Document, Provenance
from hvsm.errors import InputError

_ANNOUNCED_LAYOUTS = 10
_EXPORTED = Layout("id", ("text",), "labels", ("metadata",))


def to_documents(
    records: Iterable[Record],
    options: ReadOptions,
    *,
    provenance: Provenance | None = None,
    folder_labels: Sequence[str] = (),
) -> Iterator[Document]:
    """`folder_labels` go to the rows that have no label column."""
    columns = options.columns
    paths = [name for name in columns.chosen if "." in name]
    unseen = columns.chosen
    first: Record | None = None
    known: Layout | None = None
    for number, (origin, row) in enumerate(records, 1):
        for path in paths:
            row = _lifted(row, path)
        first = first or (origin, row)
        if unseen:
            unseen = [name for name in columns.absent(list(row)) if name in unseen]
        review: Review | None = None
        if (layout := columns.layout(row)).is_reviewed:
            row, review = take_review(row, accept_guesses=options.accept_guesses)
            layout = columns.layout(row)
        if not layout.texts:
            if not (known or options.skip_bad_rows):
                raise columns.no_text(origin, row)
            options.bad_row(origin, str(columns.no_text(origin, row)))
            continue
        if layout is not known:
            known = layout
            _announce(origin, layout, options)
        if columns.id and layout.id is None:
            options.bad_row(origin, str(no_such_column(origin, columns.id, row)))
            continue
        try:
            id_ = _name(row[layout.id]) if layout.id else ""
            labels = _labels(row, layout, options) if layout.label else folder_labels
            if review:
                own_labels = labels if layout.label else ()
                id_ = id_ or review.id
                labels = as_labels(review.label, options.label_separator) or own_labels
                if not (labels or columns.for_queries):
                    options.skip("row", origin, UNCHECKED)
                    continue
            text, others = _text(row, layout)
            document = Document(
                id=id_ or (str(number) if columns.for_queries else ""),
                text=text,
                labels=labels,
                metadata=_metadata(row, others) if others else {},
                origin=origin,
                provenance=provenance,
            )
        except ValueError as error:
            options.bad_row(origin, str(error))
        else:
            yield document
    # Rows of JSON may each lack a column; a name that none of them has is a typing error.
    if first and not known:
        raise columns.no_text(*first)
    if first and unseen:
        raise no_such_column(first[0], unseen[0], first[1])


def _announce(origin: str, layout: Layout, options: ReadOptions) -> None:
    """Say which columns play which part, once for each choice."""
    if not options.columns.texts:
        refuse_results(origin, layout)
    if len(options.announced) < _ANNOUNCED_LAYOUTS and str(layout) not in options.announced:
        options.announced.add(str(layout))
        logging.getLogger("hvsm").info("Columns in %s: %s.", origin.rsplit(", ", 1)[0], layout)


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
    simple = plain(value)
    if isinstance(simple, dict | list):
        raise InputError(f"expected text or a number, found {simple!r:.80}")
    if isinstance(simple, bool):
        return "true" if simple else "false"
    return "" if simple is None else str(value if isinstance(simple, float) else simple)


def _text(row: Mapping[str, Any], layout: Layout) -> tuple[str, tuple[str, ...]]:
    """The text, and the columns that are left for the metadata."""
    if len(layout.texts) == 1 and type(text := row[layout.texts[0]]) is str:
        return text, layout.others
    # A usual name may stand for something else, as in {"text": "...", "review": {"stars": 4}}.
    texts = [n for n in layout.texts if not any(isinstance(v, dict) for v in _each(row[n]))]
    parts = (_name(part) for name in texts or layout.texts for part in _each(row[name]))
    objects = (name for name in layout.texts if name not in texts)
    return "\n\n".join(filter(None, parts)), (*layout.others, *objects)


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else (value,)


def _labels(row: Mapping[str, Any], layout: Layout, options: ReadOptions) -> list[str]:
    value = row[layout.label or ""]
    if type(value) is list and type(row.get("metadata")) is dict and layout == _EXPORTED:
        return list(filter(None, map(_name, value)))  # An export reads back exactly.
    return as_labels(value, options.label_separator)


def as_labels(value: Any, separator: str | None) -> list[str]:
    """The labels in a cell or a JSON value, without the spaces around them."""
    if isinstance(value, str):
        return labels_in_cell(value, separator)
    names = (_name(member).strip() for member in _each(value))
    parts = (part for name in names for part in (name.split(separator) if separator else [name]))
    return list(filter(None, map(str.strip, parts)))


def _metadata(row: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """The other columns. An object called `metadata` (BEIR, `hvsm export`) is spread among them."""
    metadata = {name: value for name in names if (value := plain(row[name])) is not None}
    nested = metadata.get("metadata")
    if isinstance(nested, str) and nested.startswith("{"):
        with suppress(orjson.JSONDecodeError):
            nested = plain(orjson.loads(nested))
    if isinstance(nested, dict) and nested.keys() & metadata.keys() <= {"metadata"}:
        del metadata["metadata"]
        metadata.update(nested)
    if RESERVED in metadata:
        raise InputError(f"the name {RESERVED!r} is hvsm's own; rename that column")
    return metadata


def plain(value: Any, depth: int = 0) -> Any:
    """A value in the types of JSON."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth > MAX_NESTING:
        raise InputError(TOO_DEEP)
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta | UUID):
        return str(value)
    raise InputError(f"a value of type {type(value).__name__} cannot be stored; use JSON values")

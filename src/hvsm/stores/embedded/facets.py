"""A segment's metadata and labels as columns, one for each field and kind.

A column has its distinct values in order, and a code for each entry: the value's place among them,
from 1. A condition is thus a few ranges of codes. Columns are compressed apart, and each is
unpacked when it is first filtered by.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from hvsm.arrays import Array
from hvsm.bundle import Bundle
from hvsm.document import Document
from hvsm.facets import (
    BOOKKEEPING,
    BOOLEAN,
    KEYWORD,
    LABEL_FIELD,
    LARGEST_WHOLE,
    NUMBER,
    Value,
    scalars,
    typed,
    typed_label,
)
from hvsm.filters import Condition, Span

_TEXTS = (KEYWORD, BOOLEAN)
_SPARSE = 8  # A field that fewer than one row in so many has is stored with its rows.
_MOST_COMPARISONS = 8  # Beyond so many ranges, looking each code up is quicker.


def index_facets(documents: Sequence[Document]) -> tuple[list[str], dict[str, Array]]:
    """The names of the fields, and the arrays to store."""
    entries: defaultdict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    metadata: Mapping[str, Any] = {}
    own: list[tuple[str, Any]] = []
    for row, document in enumerate(documents):
        # The rows of a file often have no metadata but the bookkeeping that they share.
        shared = document.metadata.get(BOOKKEEPING) if len(document.metadata) == 1 else None
        if shared is None or len(metadata) != 1 or shared is not metadata.get(BOOKKEEPING):
            metadata = document.metadata
            own = list(scalars(metadata)) if metadata else []
        for field, value in own:
            rows, values = entries[field]
            rows.append(row)
            values.append(value)
        for label in document.labels:
            rows, values = entries[LABEL_FIELD]
            rows.append(row)
            values.append(label)
    fields, packed = sorted(entries), bytearray()
    directory: dict[str, dict[str, list[int]]] = {field: {} for field in fields}
    for field in fields:
        read = typed_label if field == LABEL_FIELD else typed
        for kind, kind_rows, kind_values in _by_kind(*entries.pop(field), read):
            offsets = directory[field][kind] = [len(packed)]
            for part in _Column.of(kind, kind_rows, kind_values, len(documents)).to_parts():
                packed += zlib.compress(part, 1)
                offsets.append(len(packed))
    return fields, {
        "facet_directory": np.frombuffer(zlib.compress(orjson.dumps(directory), 1), np.uint8),
        "facet_columns": np.frombuffer(packed, np.uint8),
    }


def _by_kind(
    rows: list[int], values: list[Any], read: Callable[[Any], Sequence[tuple[str, Value]]]
) -> Iterator[tuple[str, list[int], Any]]:
    if set(map(type, values)) <= {int, float}:
        numbers = np.array(values, np.float64) + 0.0
        if (np.abs(numbers) < LARGEST_WHOLE).all():
            yield NUMBER, rows, numbers
            return
    kinds: defaultdict[str, tuple[list[int], list[Value]]] = defaultdict(lambda: ([], []))
    for row, facets in zip(rows, map(lru_cache(None, typed=True)(read), values), strict=True):
        for kind, value in facets:
            kind_rows, kind_values = kinds[kind]
            kind_rows.append(row)
            kind_values.append(value)
    yield from ((kind, *kinds[kind]) for kind in kinds)


@dataclass(frozen=True, slots=True)
class _Column:
    """Without `rows`, there is a code for every row, and 0 stands for no value.

    With them, entries are in the order of their codes, and a row may come several times.
    """

    values: Any  # A list of strings, or a view of floats: `bisect` is quick on both.
    codes: Array
    rows: Array | None

    @classmethod
    def of(cls, kind: str, entry_rows: list[int], values: Any, size: int) -> "_Column":
        distinct: Any
        if kind in _TEXTS:
            distinct = sorted(set(values))
            place = {value: place for place, value in enumerate(distinct)}
            places = np.fromiter(map(place.__getitem__, values), np.int64, len(values))
        else:
            numbers, places = np.unique(values, return_inverse=True)
            distinct = numbers.data
        codes = (places + 1).astype(np.min_scalar_type(len(distinct)))
        rows = np.array(entry_rows, np.min_scalar_type(size - 1))
        if len(rows) * _SPARSE < size or (rows[1:] == rows[:-1]).any():
            order = np.argsort(codes, kind="stable")
            return cls(distinct, codes[order], rows[order])
        by_row = np.zeros(size, codes.dtype)
        by_row[rows] = codes
        return cls(distinct, by_row, None)

    def to_parts(self) -> tuple[bytes, bytes, bytes]:
        values = orjson.dumps(self.values) if isinstance(self.values, list) else bytes(self.values)
        return values, self.codes.tobytes(), b"" if self.rows is None else self.rows.tobytes()

    @classmethod
    def from_parts(cls, kind: str, parts: Sequence[bytes], size: int) -> "_Column":
        values = orjson.loads(parts[0]) if kind in _TEXTS else memoryview(parts[0]).cast("d")
        codes = np.frombuffer(parts[1], np.min_scalar_type(len(values)))
        rows = np.frombuffer(parts[2], np.min_scalar_type(size - 1)) if parts[2] else None
        return cls(values, codes, rows)

    def codes_in(self, span: Span) -> tuple[int, int]:
        """The first and the last; the first is the greater if there is none."""
        first, last = 0, len(self.values)
        if span.low is not None:
            first = (bisect_left if span.includes_low else bisect_right)(self.values, span.low)
        if span.high is not None:
            last = (bisect_right if span.includes_high else bisect_left)(self.values, span.high)
        return first + 1, last

    def holders(self, ranges: list[tuple[int, int]], size: int) -> Array:
        """Whether each row has a code in any of the ranges."""
        codes = self.codes
        if self.rows is not None:
            found, view = np.zeros(size, bool), codes.data
            for first, last in ranges:
                found[self.rows[bisect_left(view, first) : bisect_right(view, last)]] = True
            return found
        if len(ranges) > _MOST_COMPARISONS:
            is_wanted = np.zeros(len(self.values) + 1, bool)
            for first, last in ranges:
                is_wanted[first : last + 1] = True
            return is_wanted.take(codes)
        # Codes are unsigned, so those below the first wrap around to beyond the last.
        found, *others = [
            codes == first if first == last else codes - first <= last - first
            for first, last in ranges
        ]
        for other in others:
            found |= other
        return found


class Facets:
    """What `index_facets` stored for a segment of `size` rows."""

    def __init__(self, bundle: Bundle, size: int) -> None:
        self._bundle, self._size = bundle, size
        self._columns: dict[tuple[str, str], _Column] = {}

    def matching(self, conditions: Sequence[Condition]) -> Array:
        """The rows that meet every condition: row r is bit r % 64 of word r // 64."""
        allowed = self._meeting(conditions[0]) if conditions else np.ones(self._size, bool)
        for condition in conditions[1:]:
            allowed &= self._meeting(condition)
        bits = np.zeros(-(-self._size // 64) * 8, np.uint8)
        bits[: -(-self._size // 8)] = np.packbits(allowed, bitorder="little")
        return bits.view(np.uint64)

    def _meeting(self, condition: Condition) -> Array:
        field, kinds = condition.field, self._directory.get(condition.field, ())
        ranges: dict[str, list[tuple[int, int]]] = {}
        for span in condition.spans:
            if span.kind in kinds:
                first, last = self._column(field, span.kind).codes_in(span)
                if first <= last:
                    ranges.setdefault(span.kind, []).append((first, last))
        found = None
        for kind, own in ranges.items():
            holders = self._columns[field, kind].holders(own, self._size)
            found = holders if found is None else found | holders
        if found is None:
            found = np.zeros(self._size, bool)
        return ~found if condition.is_negated else found

    @cached_property
    def _directory(self) -> dict[str, dict[str, list[int]]]:
        """Where the parts of each column start and end."""
        return dict(orjson.loads(zlib.decompress(self._bundle["facet_directory"].data)))

    def _column(self, field: str, kind: str) -> _Column:
        column = self._columns.get((field, kind))
        if column is None:
            parts = [
                zlib.decompress(self._bundle.part("facet_columns", start, stop).data)
                for start, stop in pairwise(self._directory[field][kind])
            ]
            column = self._columns[field, kind] = _Column.from_parts(kind, parts, self._size)
        return column

"""A segment's metadata as sorted keys with their rows, so that any condition is a few ranges."""

import struct
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np

from hvsm.arrays import Array, bounds_of
from hvsm.bundle import Bundle
from hvsm.document import Document
from hvsm.filters import Condition, Value, facets, label_facets

_AFTER_ALL = b"\xff" * 9


def _prefix(field: str, kind: str) -> bytes:
    name = f"{kind} {field}".encode(errors="replace")
    return struct.pack(">I", len(name)) + name


def _sortable(value: Value) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    (bits,) = struct.unpack(">Q", struct.pack(">d", value))
    return struct.pack(">Q", bits ^ (2**64 - 1 if value < 0 else 2**63))


def index_facets(documents: Sequence[Document]) -> tuple[list[str], dict[str, Array]]:
    """The names of the fields, and the arrays to store."""
    by_facet: defaultdict[tuple[str, str, Value], list[int]] = defaultdict(list)
    by_labels: defaultdict[Sequence[str], list[int]] = defaultdict(list)
    for row, document in enumerate(documents):
        by_labels[document.labels].append(row)
        if document.metadata:
            for facet in facets(document.metadata):
                by_facet[facet].append(row)
    for labels, rows in by_labels.items():
        for facet in label_facets(labels):
            by_facet[facet] += rows
    by_key = {_prefix(f, kind) + _sortable(v): rows for (f, kind, v), rows in by_facet.items()}
    keys = sorted(by_key)
    return sorted({field for field, _, _ in by_facet}), {
        "facet_keys": np.frombuffer(b"".join(keys), np.uint8),
        "facet_key_bounds": bounds_of([len(key) for key in keys]),
        "facet_rows": np.fromiter(chain.from_iterable(map(by_key.__getitem__, keys)), np.uint16),
        "facet_row_bounds": bounds_of([len(by_key[key]) for key in keys]),
    }


def satisfying(bundle: Bundle, condition: Condition, rows: int) -> Array:
    """Whether each row meets the condition."""
    key_bounds, row_bounds = bundle["facet_key_bounds"], bundle["facet_row_bounds"]

    def key(number: int) -> bytes:
        return bundle.part("facet_keys", *key_bounds[number : number + 2].tolist()).tobytes()

    numbers, found = range(len(key_bounds) - 1), np.zeros(rows, bool)
    for span in condition.spans:
        prefix = _prefix(condition.field, span.kind)
        low = prefix + (b"" if span.low is None else _sortable(span.low))
        high = prefix + (_AFTER_ALL if span.high is None else _sortable(span.high))
        first = (bisect_left if span.includes_low else bisect_right)(numbers, low, key=key)
        last = (bisect_right if span.includes_high else bisect_left)(numbers, high, key=key)
        found[bundle["facet_rows"][row_bounds[first] : row_bounds[last]]] = True
    return ~found if condition.is_negated else found

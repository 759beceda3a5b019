"""The ridge vote: the mix of the neighbours that comes closest to the query.

It solves (K + c + ridge·I) w = s + c, where K holds the neighbours' hyper-cosines with one another
and s those with the query. Neighbours that repeat each other thus share one vote. The constant c
acts as an intercept. Each text, a neighbour's too, is its `max_terms` heaviest terms alone.
"""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of
from hvsm.compiled import kernel
from hvsm.model import Model, weigh
from hvsm.space.counts import Counts
from hvsm.space.measures import Scoring
from hvsm.space.terms import dimension_of
from hvsm.space.weights import emphasis
from hvsm.stores.protocol import Needs, Snapshot

INTERCEPT = 0.3
MAX_NEIGHBORS = 1000
_TOLERANCE = 1e-7  # of the squared residual
_COMMON = 12  # From this many holders on, a dense row of a term's values is the faster.
_REMEMBERED_BYTES = 1 << 28
_DENSE_AT_ONCE = 1 << 22


@kernel
def _number_terms(
    bounds: Integers, marks: Array, rows: Integers, table: Array, numbers: Array, holders: Array
) -> int:
    """Number the terms of the rows' entries, and count the holders of each."""
    mask, one, shift = np.uint64(len(table) - 1), np.uint64(1), np.uint64(32)
    for slot in range(len(table)):
        table[slot] = 0
    at = terms = np.uint64(0)
    for row in rows:
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            mark = np.uint64(marks[entry])
            place = mark & mask
            while (table[place] != 0) & (table[place] >> shift != mark):
                place = (place + one) & mask
            holders[terms + one] = 0
            is_new = table[place] == 0
            terms += np.uint64(is_new)
            table[place] = (mark << shift) | terms if is_new else table[place]
            numbers[at] = np.uint32(table[place])
            holders[numbers[at]] += 1
            at += one
    return np.int64(terms)  # type: ignore[return-value]


@kernel
def _add_products(
    bounds: Integers, marks: Array, values: Array, rows: Integers, table: Array, gram: Array
) -> None:
    """Add the product of each two rows to `gram`, below its diagonal."""
    entries, one = 0, np.uint64(1)
    for row in rows:
        entries += bounds[row + 1] - bounds[row]
    numbers, holders = np.empty(entries, np.uint32), np.empty(entries + 2, np.uint32)
    terms = _number_terms(bounds, marks, rows, table, numbers, holders)
    starts, ends = np.empty(terms + 1, np.uint32), np.empty(terms + 1, np.uint32)
    common = listed = 0
    for term in range(1, terms + 1):
        is_common = holders[term] >= _COMMON
        starts[term] = ends[term] = common if is_common else listed
        common += is_common
        listed += 0 if is_common else holders[term]
    dense = np.zeros((common, gram.shape[1]), np.float32)
    earlier, earlier_values = np.empty(listed, np.uint32), np.empty(listed, np.float32)
    at = np.uint64(0)
    for place in range(len(rows)):
        products, row, width = gram[place], rows[place], np.uint64(_padded(place))
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            term, value = numbers[at], values[entry]
            at += one
            start = np.uint64(starts[term])
            if holders[term] >= _COMMON:
                for other in range(width):
                    products[other] += value * dense[start, other]
                dense[start, place] = value
            else:
                end = np.uint64(ends[term])
                for other in range(start, end):
                    products[earlier[other]] += value * earlier_values[other]
                earlier[end], earlier_values[end], ends[term] = place, value, end + one


@kernel
def _padded(count: Any) -> Any:
    """Whole vectors leave no slow remainder loop."""
    return (count + 31) & -32


@kernel
def _solve(gram: Array, count: int, ridge: float, votes: Floats) -> None:
    """Conjugate gradients. Row `count` of `gram` is the query's."""
    width = np.uint64(_padded(count))
    residual, step = np.zeros(width, np.float32), np.zeros(width, np.float32)
    image, size = np.empty(width, np.float32), 0.0
    for row in range(count):
        for other in range(row):
            gram[row, other] = gram[other, row] = gram[row, other] + INTERCEPT
        gram[row, row] = 1 + INTERCEPT + ridge
        residual[row] = step[row] = gram[count, row] + INTERCEPT
        size += residual[row] * residual[row]
    enough = size * _TOLERANCE / count
    for _ in range(2 * count):
        for other in range(width):
            image[other] = 0
        for row in range(np.uint64(count)):
            share = step[row]
            for other in range(width):
                image[other] += share * gram[row, other]
        curve, left = 0.0, 0.0
        for row in range(count):
            curve += step[row] * image[row]
        for row in range(count):
            votes[row] += size / curve * step[row]
            residual[row] -= size / curve * image[row]
            left += residual[row] * residual[row]
        if left <= enough:
            break
        for row in range(count):
            step[row] = residual[row] + left / size * step[row]
        size = left


@kernel
def _vote(
    bounds: Integers,
    marks: Array,
    values: Array,
    rows: Integers,
    counts: Integers,
    dense: Array,
    table: Array,
    ridge: float,
    votes: Floats,
) -> None:
    """Query i is rows[i, counts[i]], after its neighbours."""
    for query in range(len(counts)):
        count = counts[query]
        if count:
            gram = np.zeros((count + 1, _padded(count + 1)), np.float32)
            for row in range(count + 1 if len(dense) else 0):
                for other in range(row):
                    gram[row, other] = dense[query, row, other]
            _add_products(bounds, marks, values, rows[query][: count + 1], table, gram)
            _solve(gram, count, ridge, votes[query])


@dataclass(frozen=True, slots=True)
class Profiles:
    """Texts as unit vectors. A mark is 32 bits of a term's key; `dense` is [row, width]."""

    bounds: Integers
    marks: Array
    values: Array
    dense: Array

    @classmethod
    def of(cls, model: Model, scoring: Scoring, counts: Counts) -> "Profiles":
        frequencies = model.frequency.values(counts.bounds, counts.keys, counts.counts)
        if model.settings.lead:
            frequencies *= emphasis(counts.bounds, model.settings.lead)
        kept = weigh(model, counts, scoring, frequencies)
        alpha, scales = np.array(scoring.alpha), scoring.query_scales(kept.sizes)
        values = alpha[dimension_of(kept.keys)] * kept.frequencies * kept.weights
        values *= np.repeat(scales, np.diff(kept.bounds))
        dense = np.empty((len(counts), 0))
        if kept.dense is not None:
            # The dense dimensions are summed into one of their joint length, which costs far less.
            parts = kept.dense * alpha[-len(kept.dense) :, None, None]
            dense = parts.sum(axis=0)
            joint, summed = np.square(parts).sum(axis=(0, 2)), np.square(dense).sum(axis=1)
            dense *= (scales * np.sqrt(joint / np.where(summed > 0, summed, 1)))[:, None]
        marks = (kept.keys * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)).astype(np.uint32)
        return cls(kept.bounds, marks, values.astype(np.float32), dense.astype(np.float32))


class _Shelf:
    """Profiles that only grow, so that a thread may read while another adds."""

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.profiles: Profiles | None = None
        self.count = 0

    @property
    def is_full(self) -> bool:
        held = self.profiles
        return held is not None and 2 * held.values.nbytes + held.dense.nbytes > _REMEMBERED_BYTES

    def add(self, new: Profiles) -> Integers:
        """The rows that they get."""
        old, first = self.profiles, self.count
        self.count += len(new.dense)
        if old is None:
            self.profiles = new
        else:
            end = int(old.bounds[first])
            self.profiles = Profiles(
                _placed(old.bounds, first, new.bounds + end),
                _placed(old.marks, end, new.marks),
                _placed(old.values, end, new.values),
                _placed(old.dense, first, new.dense),
            )
        return np.arange(first, self.count)


def _placed(array: Array, start: int, part: Array) -> Array:
    end = start + len(part)
    if end > len(array):
        array, old = np.empty((2 * end, *array.shape[1:]), array.dtype), array
        array[:start] = old[:start]
    array[start:end] = part
    return array


class RidgeVote:
    """It remembers the neighbours that it has met, so a store sends the counts of each once."""

    def __init__(self, snapshot: Snapshot, model: Model, scoring: Scoring) -> None:
        self._snapshot, self._model, self._scoring = snapshot, model, scoring
        self._shelf, self._lock = _Shelf(), threading.Lock()

    def votes(self, counts: Counts, bounds: Integers, voters: Integers, ids: list[str]) -> Floats:
        """Query i has the neighbours `ids[v]` for v in voters[bounds[i]:bounds[i + 1]]."""
        profiles, own, theirs = self._shelve(Profiles.of(self._model, self._scoring, counts), ids)
        sizes = np.diff(bounds)
        rows = np.repeat(own[:, None], sizes.max(initial=0) + 1, axis=1)
        filled = np.arange(rows.shape[1]) < sizes[:, None]
        rows[filled] = theirs[voters]
        entries = (profiles.bounds[rows + 1] - profiles.bounds[rows]).sum(axis=1).max(initial=1)
        table = np.empty(1 << int(1.25 * entries).bit_length(), np.uint64)
        votes = np.zeros(rows.shape)
        width = profiles.dense.shape[1]
        step = max(1, _DENSE_AT_ONCE // (rows.shape[1] * (rows.shape[1] + width)))
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            vectors = profiles.dense[rows[part]]
            dense = vectors @ vectors.transpose(0, 2, 1) if width else np.empty((0, 0, 0), "f")
            _vote(
                profiles.bounds, profiles.marks, profiles.values, rows[part], sizes[part], dense,
                table, float(self._model.settings.ridge), votes[part],
            )  # fmt: skip
        kept: Floats = votes[filled]
        return kept

    def _shelve(self, queries: Profiles, ids: list[str]) -> tuple[Profiles, Integers, Integers]:
        with self._lock:
            shelf = self._shelf = _Shelf() if self._shelf.is_full else self._shelf
            own = shelf.add(queries)
            if missing := list(dict.fromkeys(id_ for id_ in ids if id_ not in shelf.rows)):
                added = shelf.add(Profiles.of(self._model, self._scoring, self._counts(missing)))
                shelf.rows.update(zip(missing, added.tolist(), strict=True))
            assert shelf.profiles is not None
            theirs = np.fromiter(map(shelf.rows.__getitem__, ids), np.int64, len(ids))
            return shelf.profiles, own, theirs

    def _counts(self, ids: list[str]) -> Counts:
        """A document that has been deleted since it was found has no terms."""
        rows, table = self._snapshot.fetch(ids, Needs.COUNTS)
        found, lengths = table.counts(rows[rows >= 0]), np.zeros(len(ids), np.int64)
        lengths[rows >= 0] = np.diff(found.bounds)
        return Counts(bounds_of(lengths), found.keys, found.counts)

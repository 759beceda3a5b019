"""Postings read term by term: what statistics and norms are counted from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, int64, uint64
from hvsm.compiled import kernel, lean_kernel
from hvsm.space.counts import Block, TermMatrix
from hvsm.space.postings import (
    COUNTED,
    MAX_ROWS,
    NO_TERM,
    Postings,
    Run,
    bases_of,
    read_list,
    terms_of,
)
from hvsm.space.terms import DIMENSION_MASK, VARIANT_MASK, TermSet


@lean_kernel
def _list_terms(
    directory: Array, stream: Array, bits: Any, bases: Keys, keys: Keys, spans: Array, ends: Array
) -> int:
    """Fill the arrays of a TermLists, and return the number of terms."""
    count, one = uint64(0), uint64(1)
    for bucket in range(uint64(len(directory) - 1)):
        at = uint64(directory[bucket])
        while at < directory[bucket + one]:
            key, first, length, at = read_list(stream, at, bucket, bits)
            span = first << uint64(32) | length << one | uint64(key & COUNTED > 0)
            for term in terms_of(key, bases):
                if term != NO_TERM:
                    place, count = count, count + one
                    while place and keys[place - one] > term:  # Only one stem's are out of order.
                        keys[place], spans[place] = keys[place - one], spans[place - one]
                        place -= one
                    keys[place], spans[place] = term, span
    terms, last = uint64(0), NO_TERM
    for place in range(count):
        terms += uint64(keys[place] != last)
        last = keys[terms - one] = keys[place]
        ends[terms] = place + one
    return int64(terms)  # type: ignore[no-any-return]


@kernel
def rows_of(span: Any) -> tuple[Any, Any, Any]:
    """Where a list's rows start and end, and how far on their codes are, or 0 if there are none."""
    first, length = span >> uint64(32), (span & uint64(0xFFFFFFFF)) >> uint64(1)
    return first, first + length, length * (span & uint64(1))


@lean_kernel
def _sum_by_term(stream: Array, spans: Keys, bounds: Array, values: Keys, sums: Keys) -> None:
    for term in range(len(sums)):
        total = uint64(0)
        for span in range(uint64(bounds[term]), uint64(bounds[term + 1])):
            first, end, _ = rows_of(spans[span])
            total += uint64(0) if len(values) else end - first
            for place in range(first, end if len(values) else first):
                total += values[stream[place]]
        sums[term] = total


@lean_kernel
def _sum_by_row(stream: Array, spans: Keys, bounds: Array, values: Keys, sums: Keys) -> None:
    for term in range(len(values)):
        for span in range(uint64(bounds[term]), uint64(bounds[term + 1])):
            first, end, _ = rows_of(spans[span])
            for place in range(first, end):
                sums[stream[place]] += values[term]


@lean_kernel
def _transpose(
    stream: Array,
    spans: Keys,
    bounds: Array,
    levels: Array,
    ends: Integers,
    columns: Array,
    counts: Array,
) -> None:
    for term in range(len(bounds) - 1):
        for span in range(uint64(bounds[term]), uint64(bounds[term + 1])):
            first, end, codes = rows_of(spans[span])
            for place in range(first, end):
                at = uint64(ends[stream[place]])
                columns[at], counts[at] = term, levels[stream[place + codes]] if codes else 1
                ends[stream[place]] += 1


@lean_kernel
def _count_labels(
    stream: Array, spans: Keys, bounds: Array, terms: Array, row_bounds: Array, row_labels: Array,
    shares: Array, totals: Array, ends: Integers, labels: Array, counts: Array,
) -> None:  # fmt: skip
    count = uint64(0)
    for number in range(len(terms)):
        start = count
        for span in range(uint64(bounds[terms[number]]), uint64(bounds[terms[number] + 1])):
            first, end, _ = rows_of(spans[span])
            for place in range(first, end):
                row = uint64(stream[place])
                for own in range(uint64(row_bounds[row]), uint64(row_bounds[row + uint64(1)])):
                    label = labels[count] = row_labels[own]
                    count += uint64(totals[label] == 0)
                    totals[label] += shares[row]
        for at in range(start, count):
            counts[at], totals[labels[at]] = totals[labels[at]], 0
        ends[number] = count


@dataclass(frozen=True, slots=True)
class TermLists:
    """The term `keys[i]` has the lists spans[bounds[i]:bounds[i + 1]]; `rows_of` reads a span."""

    postings: Postings
    keys: Keys
    spans: Keys
    bounds: Array

    @classmethod
    def of(cls, postings: Postings) -> "TermLists":
        room = len(postings.stream)  # Pages that stay untouched cost nothing.
        keys, spans, bounds = np.empty(room, "u8"), np.empty(room, "u8"), np.zeros(room + 1, "u4")
        columns = postings.directory, postings.stream, uint64(postings.bits), postings.bases
        terms = _list_terms(*columns, keys, spans, bounds)
        return cls(postings, keys[:terms], spans[: bounds[terms]], bounds[: terms + 1])

    @property
    def arrays(self) -> tuple[Array, Keys, Array]:
        return self.postings.stream, self.spans, self.bounds

    def holders(self, rows: Array) -> Array:
        """How many of the rows, a mask, hold each term."""
        sums = np.empty(len(self.keys), np.uint64)
        _sum_by_term(*self.arrays, rows[: 0 if rows.all() else None].astype(np.uint64), sums)
        return sums

    def sums(self, values: Keys) -> Keys:
        """For each row, the sum of its terms' values."""
        sums = np.zeros(self.postings.rows, np.uint64)
        _sum_by_row(*self.arrays, values, sums)
        return sums

    def matrix(self) -> TermMatrix:
        """The counts that were inverted. A row's terms are in order of key, not of first use."""
        bounds = bounds_of(self.sums(np.ones(len(self.keys), np.uint64)).view(np.int64))
        columns, counts = np.empty(bounds[-1], np.uint32), np.empty(bounds[-1], np.uint32)
        _transpose(*self.arrays, self.postings.levels, bounds.copy(), columns, counts)
        return TermMatrix(TermSet.of_sorted(self.keys), bounds, columns, counts)

    def count_labels(
        self, terms: Array, bounds: Integers, labels: Array, count: int
    ) -> tuple[Integers, Array, Array]:
        """Row i has labels[bounds[i]:bounds[i + 1]] of `count`, and gives 1/n to each of its n.

        Returns where each term's entries end, and their labels and totals.
        """
        sizes = np.diff(bounds)
        room = int(self.holders(sizes >= 0)[terms].sum()) * int(sizes.max(initial=0))
        room = min(room, len(terms) * count) + 1
        found = np.empty(len(terms), np.int64), np.empty(room, np.uint32), np.empty(room, "f4")
        shares, totals = (1 / np.maximum(sizes, 1)).astype("f4"), np.zeros(count, "f4")
        _count_labels(*self.arrays, terms, bounds.astype("u4"), labels, shares, totals, *found)
        end = found[0][-1] if len(terms) else 0
        return found[0], found[1][:end], found[2][:end]


@dataclass(frozen=True)
class InvertedBlock:
    """A part of a corpus: the `live` rows of some postings, with each row's labels and length."""

    postings: Postings
    labels: Sequence[tuple[str, ...]]
    lengths: Floats
    live: Array

    @cached_property
    def lists(self) -> TermLists:
        return TermLists.of(self.postings)


def inverted(
    blocks: Iterable[Block | InvertedBlock], word_dimensions: Sequence[int] = ()
) -> Iterator[InvertedBlock]:
    """A row's length is its count in the `word_dimensions`."""
    for block in blocks:
        if isinstance(block, InvertedBlock):
            yield block
            continue
        keys, size = block.matrix.terms.keys, len(block.matrix)
        spelled = keys[keys & VARIANT_MASK > 0][:1] & DIMENSION_MASK
        bases = bases_of([""] * int(spelled[0]) + ["exact"] if len(spelled) else ())
        for first in range(0, size, MAX_ROWS):
            rows = np.arange(first, min(first + MAX_ROWS, size))
            matrix = block.matrix if len(rows) == size else block.matrix.take(rows)
            postings = Postings.of([Run.of(matrix.flat(), bases)], len(rows), bases)
            labels, live = block.labels[first : first + MAX_ROWS], np.ones(len(rows), bool)
            yield InvertedBlock(postings, labels, matrix.sums(word_dimensions), live)

"""The inverted index of one segment: lists of rows in one stream of 16-bit words.

A stem mostly has one part of speech and one spelling within a document, so its terms in `word`,
that part of speech and `exact` have the same count. They share one posting, as do a pair and its
phrase. A list's key says which terms it stands for: that of its dimension, with WITH_BASE that
of the dimension's base, and with a variant that of `exact`.

    key, bits 63-48 (small segments only) | 47-32 | 31-16 | length, dimension | variant, if any
    | length - 1, if long | rows | the code of each row's count, if COUNTED (else all are 1)

Lists are in order of key. The directory says where those with the same high bits start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers, Keys, int64, uint64
from hvsm.compiled import kernel, lean_kernel, on_all_cores
from hvsm.space.counts import Counts
from hvsm.space.terms import (
    DIMENSION_MASK,
    MAX_DIMENSIONS,
    STEM_MASK,
    VARIANT_MASK,
    VARIANT_SHIFT,
    TermSet,
)

ROW_BITS = 16
MAX_ROWS = 1 << ROW_BITS
COUNTED, WITH_BASE, HAS_VARIANT = (uint64(1 << bit) for bit in (16, 17, 18))
NO_TERM = uint64(0)
# In an array of bases: a dimension without one, and the place that holds the number of `exact`.
_NONE, _EXACT = uint64(MAX_DIMENSIONS), MAX_DIMENSIONS
_LONG = 1023
_WORD = uint64(0xFFFF)
_DIRECTORY_BITS = 16  # With this many, the directory stands for a key's first word.
_LARGE_COUNT = 1 << 15  # Smaller counts are their own codes.
# Postings are sorted a part at a time, so that the work stays in the processor's cache.
_PART_BITS = 6
_WORTH_PARTS = 100_000


def bases_of(dimensions: Sequence[str]) -> Keys:
    """For each dimension the one whose postings it may share, then the number of `exact`."""
    number = {name: position for position, name in enumerate(dimensions)}
    base = {"phrase": "pair"} | dict.fromkeys(("word", "exact", "function", "pair"), "")
    bases = np.full(MAX_DIMENSIONS + 1, _NONE)
    bases[: len(number)] = [number.get(base.get(name, "word"), _NONE) for name in number]
    bases[_EXACT] = number.get("exact", _NONE)
    return bases


@lean_kernel
def terms_of(key: Any, bases: Keys) -> tuple[Any, Any, Any]:
    """The terms that a list stands for; NO_TERM fills the unused places."""
    stem, dimension = key & STEM_MASK, key & DIMENSION_MASK
    return (
        stem | bases[dimension] if key & WITH_BASE else NO_TERM,
        stem | dimension if dimension != bases[_EXACT] else NO_TERM,
        stem | (key & VARIANT_MASK) | bases[_EXACT] if key & HAS_VARIANT else NO_TERM,
    )


@lean_kernel
def read_list(stream: Array, at: Any, bucket: Any, bits: Any) -> tuple[Any, Any, Any, Any]:
    """The key of the list at `at`, where its rows start, their number, and where it ends."""
    one, step = uint64(1), uint64(16)
    if bits < _DIRECTORY_BITS:
        key, at = uint64(stream[at]), at + one
    else:
        key = bucket >> (bits - step)
    key = (((key << step | stream[at]) << step) | stream[at + one]) << step
    last = uint64(stream[at + one + one])
    key, length, at = key | (last & DIMENSION_MASK), last >> VARIANT_SHIFT, at + uint64(3)
    if key & HAS_VARIANT:
        key, at = key | stream[at], at + one
    if length == _LONG:
        length, at = stream[at] + one, at + one
    return key, at, length, at + (length + length if key & COUNTED else length)


@kernel
def _share(
    bounds: Integers, keys: Keys, counts: Array, bases: Keys, first_row: int, starts: Integers
) -> tuple[Keys, Array, Array]:
    """Each posting's list, row and count, by part. `starts` is left with the parts' bounds."""
    lists, own_counts = np.empty(len(keys), np.uint64), np.empty(len(keys), np.uint32)
    rows, size, shift = np.empty(len(keys), np.uint16), uint64(0), uint64(64 - _PART_BITS)
    exact, one = bases[_EXACT], uint64(1)
    for row in range(len(bounds) - 1):
        entry, end = uint64(bounds[row]), uint64(bounds[row + 1])
        while entry < end:
            stem, count, key, held = keys[entry] & STEM_MASK, counts[entry], NO_TERM, exact
            while entry < end and keys[entry] & STEM_MASK == stem and counts[entry] == count:
                dimension = keys[entry] & DIMENSION_MASK
                if dimension == exact and not key & HAS_VARIANT:
                    key |= HAS_VARIANT | (keys[entry] & VARIANT_MASK)
                elif dimension != exact and held == exact:
                    held = dimension
                elif dimension != exact and not key & WITH_BASE and bases[dimension] == held:
                    key, held = key | WITH_BASE, dimension
                elif dimension != exact and not key & WITH_BASE and bases[held] == dimension:
                    key |= WITH_BASE
                else:
                    break
                entry += one
            lists[size] = stem | key | held | COUNTED * uint64(count > 1)
            rows[size], own_counts[size] = first_row + row, count
            starts[(stem >> shift) + one + one] += 1
            size += one
    for part in range(1, len(starts)):
        starts[part] += starts[part - 1]
    new_lists, new_rows = np.empty(size, np.uint64), np.empty(size, np.uint16)
    new_counts = np.empty(size, np.uint32)
    for entry in range(size):
        part = (lists[entry] >> shift) + one
        at = uint64(starts[part])
        new_lists[at], new_rows[at], new_counts[at] = lists[entry], rows[entry], own_counts[entry]
        starts[part] += 1
    return new_lists, new_rows, new_counts


@kernel
def _write_lists(
    lists: Keys, numbers: Array, rows: Array, codes: Array, bits: Any, sizes: Array
) -> Array:
    """The stream of the sorted `lists`, whose lengths are added to their buckets' `sizes`."""
    lengths, places = np.zeros(len(lists), np.uint32), np.empty(len(lists), np.uint32)
    for number in numbers:
        lengths[number] += 1
    stream, at = np.empty(6 * len(lists) + 2 * len(rows), np.uint16), 0
    for number in range(len(lists)):
        key, length, first = lists[number], int64(lengths[number]), at
        for word in range(3 if bits < _DIRECTORY_BITS else 2, 0, -1):
            stream[at], at = (key >> uint64(16 * word)) & _WORD, at + 1
        stream[at], at = (
            uint64(min(length, _LONG)) << VARIANT_SHIFT | (key & DIMENSION_MASK),
            at + 1,
        )
        if key & HAS_VARIANT:
            stream[at], at = key & VARIANT_MASK, at + 1
        if length >= _LONG:
            stream[at], at = length - 1, at + 1
        places[number] = at
        lengths[number] = length if key & COUNTED else 0
        at += length + lengths[number]
        sizes[(key >> (uint64(64) - bits)) + uint64(1)] += at - first
    for entry in range(len(numbers)):
        number = numbers[entry]
        place = uint64(places[number])
        # Where there are no codes, the row takes this one's place.
        stream[place + lengths[number]] = codes[entry]
        stream[place], places[number] = rows[entry], place + uint64(1)
    return stream[:at].copy()


@dataclass(frozen=True, slots=True)
class Run:
    """The postings of some rows, not yet sorted. Part i has the entries bounds[i]:bounds[i + 1]."""

    bounds: Integers
    lists: Keys
    rows: Array
    counts: Array

    @classmethod
    def of(cls, counts: Counts, bases: Keys, first_row: int = 0) -> "Run":
        starts = np.zeros((1 << _PART_BITS) + 2, np.int64)
        columns = _share(counts.bounds, counts.keys, counts.counts, bases, first_row, starts)
        return cls(starts[:-1], *columns)


@dataclass(frozen=True, slots=True)
class Postings:
    """`levels` gives the count that each code stands for."""

    rows: int
    bases: Keys
    directory: Array
    stream: Array
    levels: Array

    @classmethod
    def of(cls, runs: Sequence[Run], rows: int, bases: Keys) -> "Postings":
        """Sort runs that are in the order of their rows, of which there are MAX_ROWS at most."""
        total = sum(len(run.rows) for run in runs)
        bits = uint64(max((total // 24).bit_length(), 1))
        highest = max(int(run.counts.max(initial=1)) for run in runs)
        levels = np.arange(min(highest + 1, _LARGE_COUNT), dtype=np.uint32)
        if highest >= _LARGE_COUNT:
            large = np.concatenate([run.counts[run.counts >= _LARGE_COUNT] for run in runs])
            levels = np.union1d(levels, large)
        part_bits = _PART_BITS if total > _WORTH_PARTS else 0
        step, sizes = 1 << _PART_BITS - part_bits, np.zeros((1 << int(bits)) + 1, np.uint32)

        def write(part: int) -> Array:
            spans = [(r, slice(r.bounds[part * step], r.bounds[part * step + step])) for r in runs]
            counts = np.concatenate([run.counts[span] for run, span in spans])
            codes = levels.searchsorted(counts).astype("I") if highest >= _LARGE_COUNT else counts
            # Without the bits that they share, the keys spread over the whole table.
            lists = np.concatenate([run.lists[span] for run, span in spans]) << uint64(part_bits)
            found, numbers = TermSet.numbering(lists)
            keys = found.keys >> uint64(part_bits) | uint64(part << 64 - _PART_BITS)
            own_rows = np.concatenate([run.rows[span] for run, span in spans])
            stream: Array = _write_lists(keys, numbers, own_rows, codes, bits, sizes)
            return stream

        stream = np.concatenate(list(on_all_cores(write, range(1 << part_bits))))
        return cls(rows, bases, np.cumsum(sizes, dtype=np.uint32), stream, levels)

    @property
    def bits(self) -> int:
        """How many of a key's high bits choose its bucket."""
        return (len(self.directory) - 1).bit_length() - 1

"""The inverted index of one segment.

A posting is 32 bits: the row, then the count's place among the segment's distinct counts.

Most stems have one part of speech within a document, so their count in dimension 0 (`word`)
repeats that of one other dimension. Such a pair is stored once, in the other dimension's *shared*
range, and a query walks it once for both. Term t has its shared range at starts[2t]:starts[2t+1]
and its own at starts[2t+1]:starts[2t+2].
"""

from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel
from hvsm.space.counts import TermMatrix
from hvsm.space.terms import STEM_MASK, TermSet, dimension_of

ROW_BITS = 16
MAX_ROWS = 1 << ROW_BITS


@kernel
def _invert(
    bounds: Integers,
    columns: Array,
    counts: Array,
    owners: Array,
    codes: Array,
    starts: Array,
    postings: Array,
) -> None:
    """Two passes: size the ranges, then fill them. `starts` has one spare entry."""
    one = np.uint64(1)
    for filling in range(2):
        for row in range(len(bounds) - 1):
            entry, end = np.uint64(bounds[row]), np.uint64(bounds[row + 1])
            while entry < end:
                after = min(entry + one, end - one)
                shared = np.uint64(
                    (owners[columns[after]] == columns[entry]) & (counts[after] == counts[entry])
                )
                entry += shared
                slot = np.uint64(2) * columns[entry] + one - shared + np.uint64(2 - filling)
                if filling:
                    postings[starts[slot]] = (row << ROW_BITS) | codes[counts[entry]]
                starts[slot] += 1
                entry += one
        if not filling:
            for position in range(1, len(starts)):
                starts[position] += starts[position - 1]


@dataclass(frozen=True, slots=True)
class Postings:
    terms: TermSet
    starts: Array
    postings: Array
    levels: Array

    @classmethod
    def of(cls, matrix: TermMatrix) -> "Postings":
        """Invert a matrix of at most MAX_ROWS rows."""
        keys, counts = matrix.terms.keys, matrix.counts.astype(np.uint32, copy=False)
        # For each term outside dimension 0, the column of its stem's term inside it.
        owners = matrix.terms.find(keys & STEM_MASK)
        owners[dimension_of(keys) == 0] = len(keys)
        levels = np.union1d(np.arange(1, 256, dtype=np.uint32), counts[counts > 255])
        codes = np.zeros(int(levels[-1]) + 1, np.uint16)
        codes[levels] = np.arange(len(levels))
        starts = np.zeros(2 * len(keys) + 2, np.uint32)
        postings = np.empty(len(counts), np.uint32)
        _invert(matrix.bounds, matrix.columns, counts, owners, codes, starts, postings)
        return cls(matrix.terms, starts[:-1], postings[: starts[-1]], levels)

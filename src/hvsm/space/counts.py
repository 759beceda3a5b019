"""Hyper-vectors of raw counts, as analysis yields them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, select_rows
from hvsm.compiled import lean_kernel
from hvsm.space.terms import DIMENSION_MASK, MAX_DIMENSIONS, TermSet

_NO_COLUMNS = np.empty(0, np.uint32)


@lean_kernel
def _sum_counts(
    bounds: Integers, columns: Array, keys: Keys, counts: Array, is_summed: Array, sums: Floats
) -> None:
    for row in range(len(sums)):
        total = 0
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            key = keys[columns[entry]] if len(columns) else keys[entry]
            total += is_summed[key & DIMENSION_MASK] * np.int64(counts[entry])
        sums[row] = total


def sum_counts(
    bounds: Integers,
    keys: Keys,
    counts: Array,
    dimensions: Sequence[int],
    columns: Array = _NO_COLUMNS,
) -> Floats:
    """Each row's total count in the dimensions. With `columns`, entries point into `keys`."""
    is_summed, sums = np.zeros(MAX_DIMENSIONS, np.int64), np.empty(len(bounds) - 1)
    is_summed[list(dimensions)] = 1
    _sum_counts(bounds, columns, keys, counts.astype(np.uint32, copy=False), is_summed, sums)
    return sums


@dataclass(slots=True)
class Counts:
    """Row i has the terms `keys[bounds[i]:bounds[i + 1]]`, each once, in order of first use.

    `texts` are what was counted, for encoders and servers; counts read from postings have none.
    `words` are the distinct spellings of all rows, where the analyzer was asked for them.
    """

    bounds: Integers
    keys: Keys
    counts: Array  # uint32
    texts: Sequence[str] = ()
    words: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def take(self, rows: Integers) -> "Counts":
        bounds, entries = select_rows(self.bounds, rows)
        texts = [self.texts[row] for row in rows.tolist()] if self.texts else ()
        return Counts(bounds, self.keys[entries], self.counts[entries], texts, self.words)

    @classmethod
    def join(cls, parts: Sequence["Counts"]) -> "Counts":
        if len(parts) == 1:
            return parts[0]
        return cls(
            bounds_of(np.concatenate([np.empty(0, np.int64), *(np.diff(p.bounds) for p in parts)])),
            np.concatenate([np.empty(0, np.uint64), *(part.keys for part in parts)]),
            np.concatenate([np.empty(0, np.uint32), *(part.counts for part in parts)]),
            [text for part in parts for text in part.texts],
            list(set().union(*(part.words for part in parts))),
        )

    def matrix(self) -> "TermMatrix":
        terms, columns = TermSet.numbering(self.keys)
        return TermMatrix(terms, self.bounds, columns, self.counts)


@dataclass(slots=True)
class TermMatrix:
    """Counts in compressed sparse rows: column j is the term `terms.keys[j]`."""

    terms: TermSet
    bounds: Integers
    columns: Array  # uint32
    counts: Array  # any unsigned type

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def take(self, rows: Integers) -> "TermMatrix":
        """The chosen rows over the same columns, some of which may then be empty."""
        bounds, entries = select_rows(self.bounds, rows)
        return TermMatrix(self.terms, bounds, self.columns[entries], self.counts[entries])

    def sums(self, dimensions: Sequence[int]) -> Floats:
        """Each row's total count in the dimensions."""
        return sum_counts(self.bounds, self.terms.keys, self.counts, dimensions, self.columns)

    def flat(self) -> Counts:
        return Counts(self.bounds, self.terms.keys[self.columns], self.counts.astype(np.uint32))

    def sparse(self, values: Array) -> Any:
        """A SciPy array of this shape with one value per entry. Its columns are not sorted."""
        from scipy.sparse import csr_array

        # SciPy sorts indices in place at will, and they must stay aligned with the counts.
        bounds = self.bounds.astype(np.int32 if self.bounds[-1] < 2**31 else np.int64)
        columns = self.columns.astype(bounds.dtype)
        return csr_array((values, columns, bounds), shape=(len(self), len(self.terms)))


@dataclass(slots=True)
class Block:
    """A part of a corpus that fits in memory: counts, and each row's labels."""

    matrix: TermMatrix
    labels: Sequence[tuple[str, ...]]

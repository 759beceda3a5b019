"""Dense dimensions: the weighted sum of a sparse dimension's word vectors, at unit length."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel, on_all_cores
from hvsm.space.counts import TermMatrix
from hvsm.space.terms import MAX_DIMENSIONS, STEM_MASK, TermSet, dimension_of

_ROWS_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class StemVectors:
    """The vector of `stems.keys[i]` is row i of `matrix`."""

    stems: TermSet
    matrix: Array


@kernel
def _sum_vectors(
    first: int,
    end: int,
    bounds: Integers,
    columns: Array,
    values: Array,
    places: Array,
    rows: Array,
    table: Array,
    sums: Array,
) -> None:
    for row in range(first, end):
        for entry in range(bounds[row], bounds[row + 1]):
            column = columns[entry]
            if places[column] >= 0:
                total, vector, value = sums[places[column], row], table[rows[column]], values[entry]
                for axis in range(len(total)):
                    total[axis] += value * np.float32(vector[axis])


def embed(matrix: TermMatrix, values: Array, vectors: StemVectors, sources: Sequence[int]) -> Array:
    """float32 [source, row, width], from a float32 weight for each entry of the matrix."""
    place_of = np.full(MAX_DIMENSIONS, -1, np.int8)
    place_of[list(sources)] = range(len(sources))
    found = vectors.stems.find(matrix.terms.keys & STEM_MASK)
    places = place_of[dimension_of(matrix.terms.keys)]
    places[found == len(vectors.stems)] = -1
    sums = np.zeros((len(sources), len(matrix), vectors.matrix.shape[1]), np.float32)

    def fill(first: int) -> None:
        end = min(first + _ROWS_AT_ONCE, len(matrix))
        _sum_vectors(
            first, end, matrix.bounds, matrix.columns, values, places, found, vectors.matrix, sums
        )
        part = sums[:, first:end]
        lengths = np.sqrt(np.einsum("trw,trw->tr", part, part))[..., None]
        part /= np.where(lengths > 0, lengths, 1)

    list(on_all_cores(fill, range(0, len(matrix), _ROWS_AT_ONCE)))
    return sums

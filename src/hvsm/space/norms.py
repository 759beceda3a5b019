"""The norms kept beside each document, per dimension, so that any α costs nothing to apply."""

from enum import IntEnum

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.compiled import kernel
from hvsm.space.counts import TermMatrix
from hvsm.space.frequency import Frequency
from hvsm.space.terms import dimension_of


class Norm(IntEnum):
    IDF = 0  # Σ (tf · idf)²
    TAUGHT = 1  # Σ (tf · label-taught weight)²
    IDF_L1 = 2  # Σ tf · idf


@kernel
def _sum_norms(
    bounds: Integers, columns: Array, counts: Array, curve: Floats, facts: Array, norms: Array
) -> None:
    sums = np.empty((norms.shape[1], 3))
    for row in range(len(bounds) - 1):
        for dimension in range(len(sums)):
            for norm in range(3):
                sums[dimension, norm] = 0.0
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            column, value = columns[entry], curve[counts[entry]]
            own = np.uint8(facts[column, 0])
            rare, taught = value * facts[column, 1], value * facts[column, 2]
            sums[own, 0] += rare * rare
            sums[own, 1] += taught * taught
            sums[own, 2] += rare
        for dimension in range(len(sums)):
            for norm in range(3):
                norms[norm, dimension, row] = sums[dimension, norm]


def sparse_norms(
    matrix: TermMatrix,
    frequency: Frequency,
    dimensions: int,
    idf: Array,
    taught: Array,
) -> Array:
    """float32 [Norm, dimension, row], given the weights of the matrix's columns."""
    # One row per column, so that an entry costs one cache miss.
    facts = np.empty((len(matrix.terms), 3), np.float32)
    facts[:, 0], facts[:, 1], facts[:, 2] = dimension_of(matrix.terms.keys), idf, taught
    counts = matrix.counts.astype(np.uint32, copy=False)
    curve = frequency.curve(np.arange(int(counts.max(initial=0)) + 1).clip(1))
    norms = np.empty((len(Norm), dimensions, len(matrix)), np.float32)
    _sum_norms(matrix.bounds, matrix.columns, counts, curve, facts, norms)
    if frequency.is_scaled:
        scales = frequency.scales(matrix.sums(frequency.word_dimensions))
        norms *= scales
        norms[: Norm.IDF_L1] *= scales
    return norms

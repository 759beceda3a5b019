"""The norms kept beside each document, per dimension, so that any α costs nothing to apply."""

from enum import IntEnum

import numpy as np

from hvsm.arrays import Array, Floats, Keys
from hvsm.compiled import lean_kernel
from hvsm.space.frequency import Frequency
from hvsm.space.inverted import InvertedBlock, rows_of
from hvsm.space.terms import DIMENSION_MASK


class Norm(IntEnum):
    IDF = 0  # Σ (tf · idf)²
    TAUGHT = 1  # Σ (tf · label-taught weight)²
    IDF_L1 = 2  # Σ tf · idf


@lean_kernel
def _sum_norms(
    stream: Array, spans: Keys, bounds: Array, keys: Keys, idf: Array, taught: Array,
    curve: Floats, sums: Floats,
) -> None:  # fmt: skip
    for term in range(len(keys)):
        dimension, rare, own = keys[term] & DIMENSION_MASK, np.float64(idf[term]), taught[term]
        for span in range(np.uint64(bounds[term]), np.uint64(bounds[term + 1])):
            first, end, codes = rows_of(spans[span])
            for place in range(first, end):
                row, value = stream[place], curve[stream[place + codes]] if codes else 1.0
                sums[dimension, row, 0] += (value * rare) ** 2
                sums[dimension, row, 1] += (value * own) ** 2
                sums[dimension, row, 2] += value * rare


def sparse_norms(
    block: InvertedBlock, frequency: Frequency, dimensions: int, idf: Array, taught: Array
) -> Array:
    """float32 [Norm, dimension, row], given the weights of the block's terms."""
    sums = np.zeros((dimensions, block.postings.rows, len(Norm)))
    curve = frequency.curve(block.postings.levels.clip(1))
    _sum_norms(*block.lists.arrays, block.lists.keys, idf, taught, curve, sums)
    if frequency.is_scaled:
        sums *= frequency.scales(block.lengths)[:, None] ** (2, 2, 1)
    return np.ascontiguousarray(sums.transpose(2, 0, 1), np.float32)

"""The encoder of word vectors: a dense dimension sums the vectors of a sparse one's stems."""

from collections.abc import Callable, Mapping

import numpy as np

from hvsm.analysis import Analysis
from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import kernel
from hvsm.space.counts import Counts
from hvsm.space.dense import unit_vectors
from hvsm.space.terms import DIMENSION_MASK, MAX_DIMENSIONS, STEM_MASK, position_of
from hvsm.vectors.vocabulary import Vocabulary


def dense_dimensions(analysis: Analysis) -> dict[str, str]:
    """`word_vector`, `noun_vector` and so on, each with the sparse dimension that it sums."""
    summed = (name for name in analysis.dimensions if name == "word" or name in analysis.groups)
    return {f"{name}_vector": name for name in summed}


@kernel
def _sum_vectors(
    bounds: Integers,
    keys: Keys,
    weights: Array,
    places: Array,
    stems: Keys,
    buckets: Array,
    table: Array,
    sums: Array,
) -> None:
    for row in range(len(bounds) - 1):
        for entry in range(bounds[row], bounds[row + 1]):
            place = places[keys[entry] & DIMENSION_MASK]
            found = position_of(keys[entry] & STEM_MASK, stems, buckets)
            if place >= 0 and found < len(stems):
                total, vector, weight = sums[place, row], table[found], weights[entry]
                for axis in range(len(total)):
                    total[axis] += weight * np.float32(vector[axis])


class StemEncoder:
    finds = True

    def __init__(self, vocabulary: Vocabulary, analysis: Analysis) -> None:
        self.vocabulary = vocabulary
        self.width: int = vocabulary.matrix.shape[1]
        self.dimensions: Mapping[str, str] = dense_dimensions(analysis)
        self._places = np.full(MAX_DIMENSIONS, -1, np.int8)
        for place, name in enumerate(self.dimensions.values()):
            self._places[analysis.dimensions.index(name)] = place

    def encode(self, counts: Counts, weights: Callable[[], Array], *, is_query: bool) -> Array:
        stems, table = self.vocabulary.stems, self.vocabulary.matrix
        sums = np.zeros((len(self.dimensions), len(counts), self.width), np.float32)
        entries = counts.bounds, counts.keys, weights().astype(np.float32)
        _sum_vectors(*entries, self._places, stems.keys, stems.buckets, table, sums)
        return unit_vectors(sums)

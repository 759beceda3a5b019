"""Counts to weighted queries. Term weights and α ride on the query, so no store needs them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, select_rows
from hvsm.compiled import kernel, lean_kernel
from hvsm.model.model import Model
from hvsm.space.counts import Counts
from hvsm.space.dense import quantised, unit_vectors
from hvsm.space.scoring import Scoring
from hvsm.space.terms import DIMENSION_MASK, position_of

REQUIRED, WANTED, PREFERRED, EXCLUDED = range(4)


@dataclass(slots=True)
class Constraints:
    """Query i has the entries bounds[i]:bounds[i + 1]. A group is a run of entries with the same
    number and kind, and a document meets it by holding any of its keys.

    A hit meets every REQUIRED group and no EXCLUDED one; constraints alone make no hit. `bonuses`
    are [query, 2]. A hit gains the first if it meets every WANTED group, and the second if it
    meets every PREFERRED group as well. A kind without groups gives no bonus.
    """

    bounds: Integers
    keys: Keys
    groups: Integers
    kinds: Array  # uint8
    bonuses: Floats

    def take(self, rows: Integers) -> "Constraints":
        bounds, entries = select_rows(self.bounds, rows)
        columns = (self.keys[entries], self.groups[entries], self.kinds[entries])
        return Constraints(bounds, *columns, self.bonuses[rows])

    def of(self, query: int, kind: int) -> list[Keys]:
        """The keys of each of a query's groups of that kind."""
        entries = np.arange(*self.bounds[query : query + 2])
        entries = entries[self.kinds[entries] == kind]
        starts = np.flatnonzero(np.diff(self.groups[entries])) + 1
        return np.split(self.keys[entries], starts) if len(entries) else []


@dataclass(slots=True)
class Queries:
    """Query i has the entries bounds[i]:bounds[i + 1]: its terms whose α is not 0.

    An entry's boost is α² · its frequency · its weight, and that weight again where documents are
    weighted too. `dense` is float32 [dense dimension, query, width], each vector as long as the
    query is in its sparse dimension; it is None where every dense α is 0. All the terms can be
    named from `texts`.
    """

    scoring: Scoring
    bounds: Integers
    keys: Keys
    frequencies: Floats
    weights: Floats
    boosts: Floats
    sizes: Floats
    dense: Array | None = None
    texts: Sequence[str] = ()
    constraints: Constraints | None = None

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: Integers) -> "Queries":
        bounds, entries = select_rows(self.bounds, rows)
        columns: list[Array] = [self.keys, self.frequencies, self.weights, self.boosts]
        keys, frequencies, weights, boosts = (column[entries] for column in columns)
        return Queries(
            self.scoring, bounds, keys, frequencies, weights, boosts, self.sizes[rows],
            None if self.dense is None else self.dense[:, rows],
            self.texts, self.constraints and self.constraints.take(rows),
        )  # fmt: skip


@lean_kernel
def _threshold(ranks: Floats, count: int, keep: int, heap: Floats) -> float:
    """The `keep`-th largest of the first `count` ranks."""
    for slot in range(keep):
        heap[slot] = -np.inf
    for entry in range(count):
        rank = ranks[entry]
        if rank > heap[0]:
            slot = 0
            while 2 * slot + 1 < keep:
                child = 2 * slot + 1
                child += child + 1 < keep and heap[child + 1] < heap[child]
                if heap[child] >= rank:
                    break
                heap[slot], slot = heap[child], child
            heap[slot] = rank
    return heap[0]  # type: ignore[no-any-return]


@kernel
def _weigh_terms(
    source_bounds: Integers,
    source_keys: Keys,
    source_values: Floats,
    known: Keys,
    buckets: Array,
    known_weights: Array,
    squared_alpha: Floats,
    is_measured: Array,
    weighs_documents: bool,
    is_cityblock: bool,
    max_terms: int,
) -> tuple[Integers, Keys, Floats, Floats, Floats, Floats, Floats]:
    """The columns of Queries, and the norms [dimension, query] before any cut."""
    norms = np.zeros((len(squared_alpha), len(source_bounds) - 1))
    bounds, sizes = np.empty(len(source_bounds), np.int64), np.empty(len(source_bounds) - 1)
    room, heap = len(source_keys), np.empty(max_terms)
    keys = np.empty(room, np.uint64)
    frequencies, weights, boosts = np.empty(room), np.empty(room), np.empty(room)
    end = bounds[0] = 0
    position, value = np.uint64(0), 0.0
    for row in range(len(sizes)):
        first = end
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            key = source_keys[entry]
            share = squared_alpha[key & DIMENSION_MASK]
            if share > 0 or is_measured[key & DIMENSION_MASK]:
                position = position_of(key, known, buckets)
                value = source_values[entry] * known_weights[position]
                norms[key & DIMENSION_MASK, row] += value * value
            if share > 0:
                keys[end], frequencies[end] = key, source_values[entry]
                weights[end] = known_weights[position]
                rank = share * value * value
                # A term that the model does not know can match one document at most: it goes last.
                boosts[end] = rank if position < len(known) else -1 / rank
                end += 1
        count, least, ties = end - first, -np.inf, 0
        if 0 < max_terms < count:
            least, ties = _threshold(boosts[first:], count, max_terms, heap), max_terms
            for entry in range(first, end):
                ties -= boosts[entry] > least
        size, end = 0.0, first
        for entry in range(first, first + count):
            if boosts[entry] < least or (boosts[entry] == least and ties == 0):
                continue
            ties -= boosts[entry] == least
            key, frequency, weight = keys[entry], frequencies[entry], weights[entry]
            share, value = squared_alpha[key & DIMENSION_MASK], frequency * weight
            keys[end], frequencies[end], weights[end] = key, frequency, weight
            if is_cityblock:
                boosts[end] = share * weight
                size += share * value
            else:
                boosts[end] = share * value * (weight if weighs_documents else 1.0)
                size += share * value * value
            end += 1
        sizes[row], bounds[row + 1] = size, end
    return bounds, keys[:end], frequencies[:end], weights[:end], boosts[:end], sizes, norms


@kernel
def _lengthen(
    vectors: Array, norms: Floats, sources: Integers, squared_alpha: Floats, sizes: Floats
) -> Array:
    """Unit vectors at the lengths of their sparse dimensions, which the sizes then count."""
    dense = np.empty(vectors.shape, np.float32)
    for dimension in range(len(sources)):
        for row in range(len(sizes)):
            norm, filled = norms[sources[dimension], row], False
            length = np.float32(np.sqrt(norm))
            for axis in range(vectors.shape[2]):
                dense[dimension, row, axis] = length * vectors[dimension, row, axis]
                filled |= vectors[dimension, row, axis] != 0
            sizes[row] += squared_alpha[dimension] * norm * filled
    return dense


def weigh(
    model: Model,
    counts: Counts,
    scoring: Scoring,
    frequencies: Floats | None = None,
    *,
    vectors: Array | None = None,
) -> Queries:
    """The queries for `counts`. `frequencies` replaces the term frequencies that they imply, and
    `vectors` what `model.embed` would give.

    Where a query is cut to its heaviest terms, the first in the text stay among equals.
    """
    if frequencies is None and scoring.saturation:
        frequencies = counts.counts.astype(np.float64)
    elif frequencies is None:
        frequencies = model.frequency.values(counts.bounds, counts.keys, counts.counts)
    terms = model.weights.terms
    bounds, keys, kept, weights, boosts, sizes, norms = _weigh_terms(
        counts.bounds, counts.keys, frequencies, terms.keys, terms.buckets,
        model.weights_for(scoring.job), scoring.squared_alpha, scoring.is_source,
        not scoring.saturation, scoring.measure == "cityblock", scoring.max_terms,
    )  # fmt: skip
    dense = None
    if scoring.is_dense:
        if vectors is None:
            vectors = model.embed(counts, frequencies, is_query=scoring.job.is_saturated)
        if not scoring.saturation:  # As stored, so that the measure is symmetric.
            vectors = unit_vectors(quantised(vectors))
        dense = _lengthen(
            np.ascontiguousarray(vectors), norms, scoring.source_numbers,
            scoring.squared_dense_alpha, sizes,
        )  # fmt: skip
    return Queries(scoring, bounds, keys, kept, weights, boosts, sizes, dense, counts.texts)

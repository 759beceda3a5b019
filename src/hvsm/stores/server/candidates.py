"""Exact scores for the documents that a server has proposed, from their analysed texts.

The same documents come up for many queries, so their coordinates are kept.
"""

import threading
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, row_of_entries
from hvsm.compiled import kernel
from hvsm.model import Model, Queries
from hvsm.model.comparison import coordinates
from hvsm.model.model import VECTORS
from hvsm.model.queries import EXCLUDED, PREFERRED, REQUIRED, WANTED
from hvsm.space.counts import Counts
from hvsm.space.dense import inverse_lengths, quantised
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of

# A pool takes at most 12 bytes for each term, and only as it fills.
POOL_TERMS, POOL_DOCUMENTS = 12_000_000, 100_000
_CELLS_AT_ONCE = 2_000_000


@kernel
def _gather(bounds: Integers, keys: Keys, values: Array, rows: Integers, wanted: Keys) -> Array:
    """[row, wanted key]. A row's keys are sorted and evenly spread, which tells where to look."""
    found = np.zeros((len(rows), len(wanted)), np.float32)
    for place in range(len(rows)):
        first, end = bounds[rows[place]], bounds[rows[place] + 1]
        for column in range(len(wanted) if end > first else 0):
            key = wanted[column]
            at = first + np.int64(
                ((key >> np.uint64(32)) * np.uint64(end - first)) >> np.uint64(32)
            )
            while at > first and keys[at] > key:
                at -= 1
            while at + 1 < end and keys[at] < key:
                at += 1
            if keys[at] == key:
                found[place, column] = values[at]
    return found


@dataclass(slots=True)
class Scores:
    """Of one query's candidates. For a distance, both are gaps; one that is no hit has NaN."""

    by_words: Floats
    dense: Floats | None = None  # what the dense dimensions add


class Pool:
    """Documents under one scoring, by digest. Threads may share it; a row never changes."""

    def __init__(self, model: Model, scoring: Scoring) -> None:
        self._model, self._scoring, self._adding = model, scoring, threading.Lock()
        self.rows: dict[int, int] = {}
        self._size = 0
        self._bounds = np.zeros(POOL_DOCUMENTS + 1, np.int64)
        self._keys, self._values = np.empty(POOL_TERMS, np.uint64), np.empty(POOL_TERMS, np.float32)
        self._norms = np.empty((POOL_DOCUMENTS, len(scoring.alpha)), np.float32)
        width = model.parts[VECTORS].meta["width"] if scoring.is_dense else 0
        self._vectors = np.empty((POOL_DOCUMENTS, len(scoring.sources), width), np.int8)

    @property
    def is_full(self) -> bool:
        """Then the next batch of queries starts another. Those under way may add to this one."""
        return self._size >= POOL_DOCUMENTS or self._bounds[self._size] >= POOL_TERMS

    def add(self, digests: list[int], counts: Counts, dense: Array | None) -> None:
        scoring, rows = self._scoring, row_of_entries(counts.bounds)
        values, dimensions = coordinates(self._model, scoring, counts), dimension_of(counts.keys)
        norms = np.zeros((len(counts), len(scoring.alpha)))
        keys = counts.keys
        if not scoring.saturation:  # Otherwise a constraint may name any dimension.
            kept = ((scoring.squared_alpha > 0) | scoring.is_source)[dimensions]
            rows, keys, values, dimensions = rows[kept], keys[kept], values[kept], dimensions[kept]
            weighted = values * self._model.weights_of(keys, scoring.job)
            weighted **= 1 if scoring.measure == "cityblock" else 2
            cells = rows * norms.shape[1] + dimensions
            norms = np.bincount(cells, weighted, norms.size).reshape(norms.shape)
        bounds = bounds_of(np.bincount(rows, minlength=len(counts)))
        spans = zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
        order = np.concatenate(
            [np.empty(0, np.int64), *(a + keys[a:b].argsort() for a, b in spans)]
        )
        with self._adding:
            first, start = self._size, int(self._bounds[self._size])
            self._keys = _written(self._keys, start, keys[order])
            self._values = _written(self._values, start, values[order])
            self._bounds = _written(self._bounds, first + 1, start + bounds[1:])
            self._norms = _written(self._norms, first, norms)
            if dense is not None:
                self._vectors = _written(self._vectors, first, quantised(dense).swapaxes(0, 1))
            self._size += len(counts)
            self.rows.update(zip(digests, range(first, self._size), strict=True))

    def score(self, queries: Queries, query: int, rows: Integers) -> Scores:
        scoring, norms = self._scoring, self._norms[rows].T
        step = max(1, _CELLS_AT_ONCE // (1 + len(queries.keys[_span(queries, query)])))
        parts = [
            self._overlaps(queries, query, rows[a : a + step]) for a in range(0, len(rows), step)
        ]
        overlaps, dense, has_vectors = np.concatenate([np.empty(0), *parts]), None, None
        if queries.dense is not None:
            vectors = self._vectors[rows].swapaxes(0, 1)
            has_vectors = vectors.any(axis=2)
            dense = dense_overlaps(
                queries, query, vectors, scoring.dense_lengths(norms, has_vectors)
            )
        is_hit = overlaps > 0 if dense is None or scoring.window else overlaps + dense > 0
        sizes, size = scoring.sizes(norms, has_vectors), queries.sizes[query : query + 1]
        if scoring.is_distance:
            by_words, scales = size + sizes - 2 * overlaps, -2.0
        else:
            scales = scoring.scales(sizes) * scoring.scales(size)
            by_words = overlaps * scales
        if queries.constraints:
            by_words += self._constrained(queries, query, rows)
        by_words[~is_hit] = np.nan
        return Scores(by_words, None if dense is None else dense * scales)

    def _overlaps(self, queries: Queries, query: int, rows: Integers) -> Floats:
        span = _span(queries, query)
        found = self._coordinates(rows, queries.keys[span])
        if self._scoring.measure == "cityblock":
            found = np.minimum(found, queries.frequencies[span])
        overlaps: Floats = np.einsum("rt,t->r", found, queries.boosts[span])
        return overlaps

    def _constrained(self, queries: Queries, query: int, rows: Integers) -> Floats:
        """Each row's bonus, or NaN if it is ruled out."""
        constraints = queries.constraints
        assert constraints

        def meeting(kind: int) -> Array:
            groups = constraints.of(query, kind)
            met = [self._coordinates(rows, keys).any(axis=1) for keys in groups]
            return np.array(met, bool).reshape(len(groups), len(rows))

        wanted, preferred = meeting(WANTED), meeting(PREFERRED)
        for_all, for_spelling = constraints.bonuses[query] * [len(wanted) > 0, len(preferred) > 0]
        bonuses: Floats = wanted.all(axis=0) * (for_all + for_spelling * preferred.all(axis=0))
        bonuses[~meeting(REQUIRED).all(axis=0) | meeting(EXCLUDED).any(axis=0)] = np.nan
        return bonuses

    def _coordinates(self, rows: Integers, keys: Keys) -> Array:
        return _gather(self._bounds, self._keys, self._values, rows, keys)


def dense_overlaps(queries: Queries, query: int, vectors: Array, lengths: Array | float) -> Floats:
    """Σ α² · |query| · |document| · cosine, for int8 `vectors` [dense dimension, row, width]."""
    assert queries.dense is not None
    floats = vectors.astype(np.float32)
    products = np.einsum("drw,dw->dr", floats, queries.dense[:, query]).clip(0)
    products *= inverse_lengths(floats) * lengths
    overlaps: Floats = queries.scoring.squared_dense_alpha @ products
    return overlaps


def _span(queries: Queries, query: int) -> slice:
    return slice(*queries.bounds[query : query + 2].tolist())


def _written(array: Array, start: int, values: Array) -> Array:
    """`array` with the values from `start` on; a larger copy if they do not fit."""
    end = start + len(values)
    if end > len(array):
        larger = np.empty((end + end // 2, *array.shape[1:]), array.dtype)
        larger[:start] = array[:start]
        array = larger
    array[start:end] = values
    return array

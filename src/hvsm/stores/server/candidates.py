"""Exact scores for the documents that a server has proposed, from their analysed texts.

The same documents come up for many queries, so their coordinates are kept.
"""

import threading
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, bounds_of, row_of_entries
from hvsm.compiled import kernel
from hvsm.document import Document
from hvsm.model import Model, Queries
from hvsm.model.comparison import coordinates
from hvsm.model.model import VECTORS
from hvsm.model.queries import EXCLUDED, PREFERRED, REQUIRED, WANTED
from hvsm.space.counts import Counts
from hvsm.space.dense import inverse_lengths, quantised
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of

# A pool takes 12 bytes for each term, and only as it fills.
POOL_TERMS, POOL_DOCUMENTS = 12_000_000, 100_000


@kernel
def _overlaps(
    bounds: Integers,
    keys: Keys,
    values: Array,
    rows: Integers,
    spans: Integers,
    wanted: Keys,
    boosts: Floats,
    caps: Floats,
) -> Floats:
    """Σ boost · min(value, cap) of each row, over its span of the wanted keys.

    A row's keys are sorted and evenly spread, which tells where to look for one.
    """
    overlaps, half = np.zeros(len(rows)), np.uint64(32)
    for place in range(len(rows)):
        first, end = bounds[rows[place]], bounds[rows[place] + 1]
        for entry in range(spans[0, place], spans[1, place] if end > first else 0):
            key = wanted[entry]
            at = first + np.int64(((key >> half) * np.uint64(end - first)) >> half)
            while at > first and keys[at] > key:
                at -= 1
            while at + 1 < end and keys[at] < key:
                at += 1
            if keys[at] == key:
                overlaps[place] += boosts[entry] * min(values[at], caps[entry])
    return overlaps


@kernel
def _products(ours: Array, owners: Integers, theirs: Array, rows: Integers) -> Array:
    """[dense dimension, place], of the queries' vectors and int8 [row, dense dimension, width]."""
    products = np.empty((len(ours), len(rows)), np.float32)
    for dimension in range(len(ours)):
        for place in range(len(rows)):
            one, other = ours[dimension, owners[place]], theirs[rows[place], dimension]
            total = np.float32(0)
            for axis in range(len(one)):
                total += one[axis] * np.float32(other[axis])
            products[dimension, place] = total if total > 0 else 0
    return products


class Pool:
    """Documents under one scoring, by their marks. Threads may share it; a row never changes."""

    def __init__(self, model: Model, scoring: Scoring) -> None:
        self._model, self._scoring, self._adding = model, scoring, threading.Lock()
        self.rows: dict[int, int] = {}
        self.ids: list[str] = []
        self.labels: list[tuple[str, ...]] = []
        self._bounds = np.zeros(POOL_DOCUMENTS + 1, np.int64)
        self._keys, self._values = np.empty(POOL_TERMS, np.uint64), np.empty(POOL_TERMS, np.float32)
        self._sizes = np.empty(POOL_DOCUMENTS)
        shape = POOL_DOCUMENTS, len(scoring.sources)
        width = model.parts[VECTORS].meta["width"] if scoring.is_dense else 0
        # A stored vector times its stretch is as long as the document is in that dimension.
        self._vectors, self._stretches = np.empty((*shape, width), np.int8), np.empty(shape)

    @property
    def is_full(self) -> bool:
        """Then the next queries start another. Those under way may still add to this one."""
        count = len(self.ids)
        return count >= POOL_DOCUMENTS or self._bounds[count] >= POOL_TERMS

    def add(
        self, marks: list[int], documents: Sequence[Document], counts: Counts, dense: Array | None
    ) -> None:
        scoring, rows, keys = self._scoring, row_of_entries(counts.bounds), counts.keys
        values, dimensions = coordinates(self._model, scoring, counts), dimension_of(keys)
        norms: Array = np.zeros((len(scoring.alpha), len(counts)))
        if not scoring.saturation:  # Otherwise a constraint may name any dimension.
            kept = ((scoring.squared_alpha > 0) | scoring.is_source)[dimensions]
            rows, keys, values, dimensions = rows[kept], keys[kept], values[kept], dimensions[kept]
            weighted = values * self._model.weights_of(keys, scoring.job)
            weighted **= 1 if scoring.measure == "cityblock" else 2
            cells = dimensions * len(counts) + rows
            norms = np.bincount(cells, weighted, norms.size).reshape(norms.shape)
        bounds = bounds_of(np.bincount(rows, minlength=len(counts)))
        spans = pairwise(bounds.tolist())
        order = np.concatenate([rows[:0], *(a + keys[a:b].argsort() for a, b in spans)])
        has_vectors = None if dense is None else np.asarray(dense.any(axis=2))
        with self._adding:
            first = len(self.ids)
            start = int(self._bounds[first])
            self._keys = _written(self._keys, start, keys[order])
            self._values = _written(self._values, start, values[order])
            self._bounds = _written(self._bounds, first + 1, start + bounds[1:])
            self._sizes = _written(self._sizes, first, scoring.sizes(norms, has_vectors))
            if dense is not None and has_vectors is not None:
                vectors = quantised(dense)
                stretches = inverse_lengths(vectors) * scoring.dense_lengths(norms, has_vectors)
                self._vectors = _written(self._vectors, first, vectors.swapaxes(0, 1))
                self._stretches = _written(self._stretches, first, stretches.T)
            self.labels += [tuple(document.labels) for document in documents]
            self.ids += [document.id for document in documents]
            self.rows.update(zip(marks, range(first, len(self.ids)), strict=True))

    def score(self, queries: Queries, owners: Integers, rows: Integers) -> tuple[Floats, Floats]:
        """Each row's score by words for the query `owners` names, and what the vectors add to it.

        The first is NaN for a row that is no hit. For a distance, they add up to the gap.
        """
        scoring, dense = self._scoring, np.zeros(len(rows))
        is_capped = scoring.measure == "cityblock"
        caps = queries.frequencies if is_capped else np.full(len(queries.keys), np.inf)
        spans = queries.bounds[[owners, owners + 1]]
        overlaps = self._overlaps(rows, spans, queries.keys, queries.boosts, caps)
        if queries.dense is not None:
            products = _products(queries.dense, owners, self._vectors, rows)
            dense = scoring.squared_dense_alpha @ (products * self._stretches[rows].T)
        is_hit = (overlaps if scoring.window else overlaps + dense) > 0
        if scoring.is_distance:
            by_words, dense = queries.sizes[owners] + self._sizes[rows] - 2 * overlaps, -2 * dense
        else:
            scales = scoring.scales(queries.sizes)[owners] * scoring.scales(self._sizes[rows])
            by_words, dense = overlaps * scales, dense * scales
        for query in np.unique(owners).tolist() if queries.constraints else ():
            by_words[owners == query] += self._constrained(queries, query, rows[owners == query])
        by_words[~is_hit] = np.nan
        return by_words, dense

    def _constrained(self, queries: Queries, query: int, rows: Integers) -> Floats:
        """Each row's bonus, or NaN if it is ruled out."""
        constraints = queries.constraints
        assert constraints

        def holding(keys: Keys) -> Array:
            spans, ones = np.repeat([[0], [len(keys)]], len(rows), axis=1), np.ones(len(keys))
            return self._overlaps(rows, spans, keys, ones, ones) > 0

        def meeting(kind: int) -> Array:
            groups = constraints.of(query, kind)
            return np.array(list(map(holding, groups)), bool).reshape(len(groups), len(rows))

        wanted, preferred = meeting(WANTED), meeting(PREFERRED)
        for_all, for_spelling = constraints.bonuses[query] * [len(wanted) > 0, len(preferred) > 0]
        bonuses: Floats = wanted.all(axis=0) * (for_all + for_spelling * preferred.all(axis=0))
        bonuses[~meeting(REQUIRED).all(axis=0) | meeting(EXCLUDED).any(axis=0)] = np.nan
        return bonuses

    def _overlaps(
        self, rows: Integers, spans: Integers, keys: Keys, boosts: Floats, caps: Floats
    ) -> Floats:
        return _overlaps(self._bounds, self._keys, self._values, rows, spans, keys, boosts, caps)


def dense_parts(queries: Queries, owners: Integers, vectors: Array) -> Floats:
    """What int8 `vectors` [dense dimension, place, width] add to the score of a search."""
    assert queries.dense is not None
    rows = np.array(vectors.swapaxes(0, 1), order="C")
    products = _products(queries.dense, owners, rows, np.arange(len(owners)))
    parts: Floats = queries.scoring.squared_dense_alpha @ (products * inverse_lengths(vectors))
    return parts


def _written(array: Array, start: int, values: Array) -> Array:
    """`array` with the values from `start` on; a larger copy if they do not fit."""
    end = start + len(values)
    if end > len(array):
        larger = np.empty((end + end // 2, *array.shape[1:]), array.dtype)
        larger[:start] = array[:start]
        array = larger
    array[start:end] = values
    return array

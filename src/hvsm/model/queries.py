"""Counts to weighted queries. Term weights and α ride on the query, so no store needs them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, Keys, row_of_entries, select_rows
from hvsm.compiled import kernel
from hvsm.model.model import Model
from hvsm.space.counts import Counts
from hvsm.space.measures import Scoring
from hvsm.space.terms import DIMENSION_MASK, dimension_of, position_of


@dataclass(slots=True)
class Queries:
    """Query i has the entries bounds[i]:bounds[i + 1]: its terms whose α is not 0.

    With a document, overlap = Σ boost · tf(document), or Σ boost · min(tf, tf(document)) for
    city-block; plus, for each dense dimension, α² · (dense · the document's unit vector) · the
    square root of the document's norm there. `scoring.scores` turns that into the measure.
    """

    scoring: Scoring
    bounds: Integers
    keys: Keys
    frequencies: Floats
    weights: Floats
    boosts: Floats
    sizes: Floats
    dense: Array | None = None  # float32 [dense dimension, query, width]; None where every α is 0

    def __len__(self) -> int:
        return len(self.sizes)

    def take(self, rows: Integers) -> "Queries":
        bounds, entries = select_rows(self.bounds, rows)
        keys, columns = self.keys[entries], (self.frequencies, self.weights, self.boosts)
        frequencies, weights, boosts = (column[entries] for column in columns)
        dense = None if self.dense is None else self.dense[:, rows]
        return Queries(
            self.scoring, bounds, keys, frequencies, weights, boosts, self.sizes[rows], dense
        )


@kernel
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
def weigh_terms(
    source_bounds: Integers,
    source_keys: Keys,
    source_values: Floats,
    known: Keys,
    buckets: Array,
    known_weights: Array,
    squared_alpha: Floats,
    weighs_documents: bool,
    is_cityblock: bool,
    max_terms: int,
) -> tuple[Integers, Keys, Floats, Floats, Floats, Floats]:
    bounds, sizes = np.empty(len(source_bounds), np.int64), np.empty(len(source_bounds) - 1)
    room, heap = len(source_keys), np.empty(max_terms)
    keys = np.empty(room, np.uint64)
    frequencies, weights, boosts = np.empty(room), np.empty(room), np.empty(room)
    end = bounds[0] = 0
    for row in range(len(sizes)):
        first = end
        for entry in range(source_bounds[row], source_bounds[row + 1]):
            key = source_keys[entry]
            share = squared_alpha[key & DIMENSION_MASK]
            if share > 0:
                position = position_of(key, known, buckets)
                keys[end], frequencies[end] = key, source_values[entry]
                weights[end] = known_weights[position]
                rank = share * (frequencies[end] * weights[end]) ** 2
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
    return bounds, keys[:end], frequencies[:end], weights[:end], boosts[:end], sizes


def weighing_of(model: Model, scoring: Scoring) -> tuple[Any, ...]:
    """The last arguments of `weigh_terms`."""
    job, terms = scoring.job, model.weights.terms
    return (
        terms.keys, terms.buckets, model.weights_for(job), scoring.squared_alpha, job != "search",
        scoring.measure == "cityblock", model.settings.max_terms if job == "classify" else 0,
    )  # fmt: skip


def weigh(
    model: Model, counts: Counts, scoring: Scoring, frequencies: Floats | None = None
) -> Queries:
    """The queries for `counts`; `frequencies` replaces the term frequencies that they imply.

    For classify, a query is its heaviest terms alone; among equals, the first in the text stay.
    """
    if frequencies is None:
        frequencies = model.frequency.values(counts.bounds, counts.keys, counts.counts)
    columns = weigh_terms(counts.bounds, counts.keys, frequencies, *weighing_of(model, scoring))
    queries = Queries(scoring, *columns)
    if model.twins and any(scoring.alpha[-len(model.twins) :]):
        _add_dense(queries, model, counts, frequencies)
    return queries


def _add_dense(queries: Queries, model: Model, counts: Counts, frequencies: Floats) -> None:
    dense = model.embed(counts.matrix(), frequencies)
    assert dense is not None
    values = frequencies * model.weights_of(counts.keys, queries.scoring.job)
    squares = np.zeros((len(model.analysis.dimensions), len(counts)))
    np.add.at(squares, (dimension_of(counts.keys), row_of_entries(counts.bounds)), values**2)
    squares = squares[model.twins] * dense.any(axis=2)
    queries.dense = dense * np.sqrt(squares, dtype=np.float32)[..., None]
    queries.sizes += queries.scoring.squared_alpha[-len(model.twins) :] @ squares

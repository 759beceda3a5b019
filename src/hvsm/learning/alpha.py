"""Learns α without searching again, from the product of each pair in each dimension."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of, row_of_entries
from hvsm.compiled import kernel
from hvsm.model import Model, weigh
from hvsm.space.counts import Counts
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Ranking

_TINY = 1e-12
_REACH = 4.0  # α stays within e to this power of its start.
_FOOTHOLD = 0.1  # An α of 0 starts here, and goes back to 0 unless it rises.


@kernel
def _multiply_pairs(
    query_bounds: Integers,
    query_columns: Array,
    boosts: Floats,
    pair_bounds: Integers,
    rows: Integers,
    bounds: Integers,
    columns: Array,
    values: Floats,
    dimensions: Integers,
    products: Floats,
) -> None:
    spread = np.zeros(len(dimensions) + 1)
    for query in range(len(query_bounds) - 1):
        for entry in range(query_bounds[query], query_bounds[query + 1]):
            spread[query_columns[entry]] = boosts[entry]
        for pair in range(pair_bounds[query], pair_bounds[query + 1]):
            for entry in range(bounds[rows[pair]], bounds[rows[pair] + 1]):
                column = columns[entry]
                if spread[column]:
                    products[pair, dimensions[column]] += spread[column] * values[entry]
        for entry in range(query_bounds[query], query_bounds[query + 1]):
            spread[query_columns[entry]] = 0


@dataclass(frozen=True, slots=True)
class Pairs:
    """Each query has `sizes` documents in turn. `products` and `norms` are [pair, dimension].

    `gains` say how good a hit each document is.
    """

    sizes: Integers
    products: Floats
    norms: Floats
    gains: Floats

    @classmethod
    def of(cls, model: Model, job: str, counts: Counts, ranking: Ranking, gains: Floats) -> "Pairs":
        scoring = model.scoring(job, dict.fromkeys(model.dimensions, 1.0))
        queries = weigh(model, counts, scoring)
        distinct, rows = np.unique(ranking.rows, return_inverse=True)
        found, dense = ranking.table.counts(distinct), ranking.table.dense(distinct)
        matrix, products = found.matrix(), np.zeros((len(rows), len(model.dimensions)))
        _multiply_pairs(
            queries.bounds, matrix.terms.find(queries.keys), queries.boosts, ranking.bounds, rows,
            matrix.bounds, matrix.columns,
            model.frequency.values(found.bounds, found.keys, found.counts),
            dimension_of(matrix.terms.keys), products,
        )  # fmt: skip
        norms = np.zeros_like(products)
        if len(rows):
            norms += model.norms(matrix, dense)[scoring.norm].T[rows]
        if dense is not None and queries.dense is not None:
            owners, first = row_of_entries(ranking.bounds), len(model.analysis.dimensions)
            for twin, (ours, theirs) in enumerate(zip(queries.dense, dense, strict=True), first):
                products[:, twin] = (ours @ theirs.T)[owners, rows] * np.sqrt(norms[:, twin])
        return cls(np.diff(ranking.bounds), products, norms, gains)

    @classmethod
    def join(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def owners(self) -> Integers:
        return row_of_entries(bounds_of(self.sizes))

    def take(self, queries: Array) -> "Pairs":
        """`queries` is a mask."""
        kept = queries[self.owners]
        return Pairs(self.sizes[queries], self.products[kept], self.norms[kept], self.gains[kept])


def learn_alpha(
    pairs: Pairs,
    start: Floats,
    *,
    restraint: float,
    slope: float = 1.0,
    means: Floats | None = None,
) -> tuple[Floats, float]:
    """The α under which good hits take most of a vote by the score to a learned power.

    With the `means` of the squared norms, the slope is learned too, and every good hit must score
    well; without, any may. `restraint` draws log α toward the start.
    """
    from scipy.optimize import minimize

    pairs = pairs.take(np.bincount(pairs.owners, pairs.gains, len(pairs.sizes)) > 0)
    if not len(pairs.sizes):
        return start, slope
    owners, firsts, count = pairs.owners, bounds_of(pairs.sizes)[:-1], len(pairs.sizes)
    origin = np.append(np.log(np.where(start > 0, start, _FOOTHOLD)), [np.log(4.0), slope])
    pulls = np.append(np.full(len(start), restraint + 1 / count), [1e-3, 10 / count])
    centre = np.ones(len(start)) if means is None else means

    def shares(values: Floats) -> Floats:
        shared: Floats = values / np.add.reduceat(values, firsts)[owners]
        return shared

    def loss(point: Floats) -> tuple[float, Floats]:
        squares, power, tilt = np.exp(2 * point[:-2]), np.exp(point[-2]), point[-1]
        overlaps = np.maximum(pairs.products @ squares, _TINY)
        lengths, pivot = np.sqrt(pairs.norms @ squares + _TINY), np.sqrt(centre @ squares)
        divisors = (1 - tilt) * pivot + tilt * lengths
        logs = np.log(overlaps / divisors)
        logs -= np.maximum.reduceat(logs, firsts)[owners]
        votes = shares(np.exp(power * logs) + _TINY)
        if means is None:
            wanted = shares(votes * pairs.gains)
            value = -np.log(np.add.reduceat(votes * pairs.gains, firsts)).sum()
        else:
            wanted = shares(pairs.gains)
            value = -wanted @ np.log(votes)
        errors = power * (votes - wanted)
        by_square = (errors / overlaps * (overlaps > _TINY)) @ pairs.products
        by_square -= tilt / 2 * (errors / divisors / lengths) @ pairs.norms
        by_square -= (1 - tilt) / 2 * np.sum(errors / divisors) * centre / pivot
        by_rest = [errors @ logs, errors @ ((pivot - lengths) / divisors)]
        away = point - origin
        gradient = np.append(2 * squares * by_square, by_rest) / count + pulls * away
        return float(value / count + pulls @ away**2 / 2), gradient

    bounds = [(value - _REACH, value + _REACH) for value in origin[:-2]]
    bounds += [(-1.0, 3.5), (slope, slope) if means is None else (0.05, 1.0)]
    found = minimize(loss, origin, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    alpha = np.exp(found[:-2] - found[:-2].max())
    alpha[(start == 0) & (alpha < 1.5 * _FOOTHOLD)] = 0
    return np.ceil(100 * alpha - 1e-9) / 100, round(float(found[-1]), 2)

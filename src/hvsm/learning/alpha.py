"""Learns α without searching again, from the product of each pair in each dimension."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from hvsm.arrays import Array, Floats, Integers, bounds_of, row_of_entries
from hvsm.model import Model, Queries, compare
from hvsm.space.scoring import Scoring
from hvsm.space.terms import dimension_of
from hvsm.stores.protocol import Ranking

_TINY = 1e-12
_REACH = 4.0  # α stays within e to this power of its start.
_FOOTHOLD = 0.1  # An α of 0 starts here, and goes back to 0 unless it rises.
_POWER = 4.0


def unit_scoring(model: Model, job: str) -> Scoring:
    """The scoring whose parts are the plain products: every α is 1, and nothing is scaled."""
    scoring = model.scoring(job, dict.fromkeys(model.alpha(job), 1.0))
    return replace(scoring, measure="dot", max_terms=0)


def with_alpha(scoring: Scoring, alpha: Floats) -> Scoring:
    sparse, values = len(scoring.alpha), tuple(alpha.tolist())
    return replace(scoring, alpha=values[:sparse], dense_alpha=values[sparse:], is_default=False)


@dataclass(frozen=True, slots=True)
class Pairs:
    """Each query has `sizes` documents in turn. The tables are [pair, dimension].

    `gains` say how good a hit each document is.
    """

    sizes: Integers
    products: Floats
    norms: Floats
    has_vectors: Array
    bonuses: Floats
    gains: Floats

    @classmethod
    def of(cls, model: Model, queries: Queries, ranking: Ranking, gains: Floats) -> "Pairs":
        """The `queries` are weighed by `unit_scoring`."""
        distinct, rows = np.unique(ranking.rows, return_inverse=True)
        counts, dense = ranking.table.counts(distinct), ranking.table.dense(distinct)
        sparse, sizes = len(model.analysis.dimensions), np.diff(ranking.bounds)
        products, bonuses = np.zeros((len(rows), len(model.dimensions))), np.zeros(len(rows))
        for query in np.flatnonzero(sizes).tolist():
            span = slice(*ranking.bounds[query : query + 2])
            vectors = None if dense is None else dense[:, rows[span]]
            parts = compare(model, queries, query, counts.take(rows[span]), vectors)
            np.add.at(products[span], (parts.rows, dimension_of(parts.keys)), parts.parts)
            products[span, sparse:], bonuses[span] = parts.dense_parts.T, parts.bonuses
        norms = model.norms(counts.matrix())[queries.scoring.norm].T[rows]
        vectors = np.zeros((0, len(distinct), 0)) if dense is None else dense
        has_vectors = np.asarray(vectors.any(axis=2)).T[rows]
        return cls(sizes, products, norms.astype(np.float64), has_vectors, bonuses, gains)

    @classmethod
    def join(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def owners(self) -> Integers:
        return row_of_entries(bounds_of(self.sizes))

    def take(self, queries: Array) -> "Pairs":
        """`queries` is a mask."""
        kept = queries[self.owners]
        return Pairs(self.sizes[queries], *(getattr(self, f.name)[kept] for f in fields(self)[1:]))

    def scores(self, scoring: Scoring) -> Floats:
        """Without the bonuses, and but for a factor that is the same for all pairs of a query."""
        overlaps = self.products @ np.append(scoring.squared_alpha, scoring.squared_dense_alpha)
        scores: Floats = overlaps * scoring.scales(scoring.sizes(self.norms.T, self.has_vectors.T))
        return scores


def learn_alpha(
    pairs: Pairs, start: Scoring, *, restraint: float, every_hit: bool = False
) -> Floats:
    """The α under which good hits take most of a vote by the score to a learned power.

    With `every_hit`, each good one must score well; without, any may. `restraint` draws log α
    toward the start.
    """
    from scipy.optimize import minimize

    alpha = np.array(start.alpha + start.dense_alpha)
    pairs = pairs.take(np.bincount(pairs.owners, pairs.gains, len(pairs.sizes)) > 0)
    if not len(pairs.sizes):
        return alpha
    owners, firsts, count = pairs.owners, bounds_of(pairs.sizes)[:-1], len(pairs.sizes)
    origin = np.log(np.append(np.where(alpha > 0, alpha, _FOOTHOLD), _POWER))
    pulls = np.append(np.full(len(alpha), restraint + 1 / count), 1e-3)
    wanted = pairs.gains / np.add.reduceat(pairs.gains, firsts)[owners]

    def loss(point: Floats) -> float:
        logs = np.log(pairs.scores(with_alpha(start, np.exp(point[:-1]))) + _TINY)
        votes = np.exp(np.exp(point[-1]) * (logs - np.maximum.reduceat(logs, firsts)[owners]))
        votes = votes / np.add.reduceat(votes, firsts)[owners] + _TINY
        if every_hit:
            fit = wanted @ np.log(votes)
        else:
            fit = np.log(np.add.reduceat(votes * pairs.gains, firsts)).sum()
        return float(pulls @ (point - origin) ** 2 / 2 - fit / count)

    bounds = [*((value - _REACH, value + _REACH) for value in origin[:-1]), (-1.0, 3.5)]
    learned = np.exp(minimize(loss, origin, method="L-BFGS-B", bounds=bounds, tol=1e-5).x[:-1])
    learned[(alpha == 0) & (learned < 1.5 * _FOOTHOLD)] = 0
    rounded: Floats = np.ceil(100 * (learned / learned[: len(start.alpha)].max())) / 100
    return rounded

"""Trains one SVM with given choices."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hvsm.arrays import Array, bounds_of
from hvsm.classification.svm import Features, Kernel, Rows, Svm
from hvsm.compiled import on_all_cores
from hvsm.learning.sample import indicators
from hvsm.learning.solvers import LANES, solve_kernel, solve_linear
from hvsm.model import Model
from hvsm.space.counts import Block
from hvsm.space.statistics import count_labels
from hvsm.space.terms import TermSet, dimension_of
from hvsm.space.weights import information_gain

# Its matrix of products takes 600 MB.
MAX_KERNEL_DOCUMENTS = 12_000
# Above this many terms, those of a single document are not worth their room.
_SMALL_VOCABULARY = 100_000
_NEGLIGIBLE = 0.003
_GRAM_ROWS = 1024


@dataclass(frozen=True, slots=True, kw_only=True)
class SvmSettings:
    """`alpha` is for the sparse dimensions; `meaning` is as in Features."""

    alpha: dict[str, float]
    meaning: float = 0.0
    tf: str = "smart"
    weighting: str = "kl"
    lead: float = 0.0
    cost: float = 3.0
    features: int | None = None
    kernel: Kernel = field(default_factory=Kernel)


def select_terms(block: Block, alpha: Array, count: int | None) -> TermSet:
    """Of the terms whose α is not 0, the `count` with the most information gain."""
    keys = block.matrix.terms.keys
    holders = np.bincount(block.matrix.columns, minlength=len(keys)) * (
        alpha[dimension_of(keys)] > 0
    )
    terms = TermSet.of_sorted(keys[holders > (np.count_nonzero(holders) > _SMALL_VOCABULARY)])
    if count is None or count >= len(terms):
        return terms
    names = sorted({label for own in block.labels for label in own})
    gains = information_gain(count_labels([block], terms, names))
    return TermSet.of_sorted(np.sort(terms.keys[np.argsort(-gains, kind="stable")[:count]]))


def features_of(
    model: Model, block: Block, settings: SvmSettings, vectors: Array | None = None
) -> Features:
    """`model` has the term weights of `settings.weighting`."""
    scoring = model.scoring("classify", settings.alpha)
    alpha = np.array(scoring.alpha)
    terms = select_terms(block, alpha, settings.features)
    weights = alpha[dimension_of(terms.keys)] * model.weights_of(terms.keys, scoring.job)
    features = Features(terms, np.append(weights, 0).astype(np.float32), settings.tf, settings.lead)
    if vectors is None or not settings.meaning:
        return features
    # What all texts share tells no label, and slows the solver.
    return replace(features, meaning=settings.meaning, centre=vectors[0].mean(axis=0))


def train(
    block: Block,
    vectors: Array | None,
    names: list[str],
    features: Features,
    kernel: Kernel,
    cost: float,
) -> Svm:
    from scipy.sparse import csr_array, hstack

    rows, truth = features.rows(block.matrix.flat()), indicators(block.labels, names).tocsc()
    dense, terms = features.dense(vectors, len(rows)), len(features.terms)
    described = names, truth.nnz > len(rows), features, kernel
    if kernel.name == "linear":

        def solve(first: int) -> tuple[Any, Array, Array]:
            own = truth[:, first : first + LANES].toarray() > 0
            weights, by_axis, bias = solve_linear(rows, dense, terms, own, cost)
            return _pruned(weights), by_axis, bias

        parts, axes, biases = zip(*on_all_cores(solve, range(0, len(names), LANES)), strict=True)
        return Svm(
            *described, _rows(hstack(parts, "csr")), np.hstack(axes).copy(), np.concatenate(biases)
        )

    sparse = csr_array((rows.values, rows.columns, rows.bounds), (len(rows), terms))
    gram = rows.times(_rows(sparse.T), len(rows))
    for first in range(0, len(dense) if dense.size else 0, _GRAM_ROWS):
        gram[first : first + _GRAM_ROWS] += dense[first : first + _GRAM_ROWS] @ dense.T
    kernel.apply(gram)
    halves = np.hsplit(truth.astype(bool).toarray(), [len(names) // 2])
    solved = on_all_cores(lambda own: solve_kernel(gram, own, cost), halves)
    duals, bias = (np.concatenate(parts, axis=-1) for parts in zip(*solved, strict=True))
    kept = np.flatnonzero(duals.any(axis=1))
    return Svm(*described, _rows(sparse[kept].T), dense[kept].T.copy(), bias, duals[kept])


def _pruned(weights: Array) -> Any:
    """A SciPy array of the weights that matter."""
    from scipy.sparse import csr_array

    terms, labels = np.nonzero(np.abs(weights) > _NEGLIGIBLE)
    bounds = bounds_of(np.bincount(terms, minlength=len(weights))).astype(np.int32)
    return csr_array((weights[terms, labels], labels.astype(np.int32), bounds), weights.shape)


def _rows(matrix: Any) -> Rows:
    matrix = matrix.tocsr()
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)

"""Trains one SVM with given choices."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvsm.arrays import Array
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


@dataclass(frozen=True, slots=True, kw_only=True)
class SvmSettings:
    alpha: dict[str, float]
    weighting: str = "kl-idf"
    lead: float = 0.0
    cost: float = 1.0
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


def features_of(model: Model, block: Block, settings: SvmSettings) -> Features:
    """`model` has the term weights of `settings.weighting`."""
    alpha = np.array(model.scoring("classify", settings.alpha).alpha)
    terms = select_terms(block, alpha, settings.features)
    weights = alpha[dimension_of(terms.keys)] * model.weights_of(terms.keys, "classify")
    return Features(terms, np.append(weights, 0).astype(np.float32), model.tf, settings.lead)


def train(
    block: Block,
    names: list[str],
    features: Features,
    kernel: Kernel,
    cost: float,
) -> Svm:
    from scipy.sparse import csr_array, hstack

    rows, truth = features.rows(block.matrix.flat()), indicators(block.labels, names).toarray() > 0
    terms, multi_label = len(features.terms), bool((truth.sum(axis=1) > 1).any())
    if kernel.name == "linear":

        def solve(first: int) -> tuple[Any, Array]:
            weights, bias = solve_linear(rows, terms, truth[:, first : first + LANES], cost)
            return csr_array(weights * (np.abs(weights) > _NEGLIGIBLE)), bias

        parts, biases = zip(*on_all_cores(solve, range(0, len(names), LANES)), strict=True)
        by_term = _rows(hstack(parts, "csr"))
        return Svm(names, multi_label, features, kernel, by_term, np.concatenate(biases))

    vectors = csr_array((rows.values, rows.columns, rows.bounds), (len(rows), terms))
    gram, half = kernel.apply(rows.times(_rows(vectors.T), len(rows))), len(names) // 2
    solved = on_all_cores(lambda own: solve_kernel(gram, own, cost), np.hsplit(truth, [half]))
    duals, bias = (np.concatenate(parts, axis=-1) for parts in zip(*solved, strict=True))
    support = np.flatnonzero(duals.any(axis=1))
    return Svm(
        names, multi_label, features, kernel, _rows(vectors[support].T), bias, duals[support]
    )


def _rows(matrix: Any) -> Rows:
    matrix = matrix.tocsr()
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)

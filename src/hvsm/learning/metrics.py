"""The measures of quality that `fit` and `evaluate` share."""

import numpy as np

from hvsm.arrays import Array, Floats, Integers

CONFIDENCE_BINS = 10


def ratio(above: Array, below: Array) -> Floats:
    """0 where there is nothing to divide by."""
    return above / np.where(below > 0, below, 1.0)


def f1_scores(right: Array, expected: Array, given: Array) -> tuple[Floats, Floats]:
    """Micro and macro F1, from each label's totals along the last axis.

    Macro F1 averages over the labels that were expected or given, as scikit-learn's does.
    """
    both = expected + given
    micro = ratio(2 * right.sum(axis=-1), both.sum(axis=-1))
    return micro, ratio(ratio(2 * right, both).sum(axis=-1), (both > 0).sum(axis=-1))


def ndcg(gains: Array, judged: Array, k: int) -> float:
    """`gains` are the hits' relevance, best hit first; `judged` is that of all judged documents."""

    def discounted(own: Array) -> float:
        return float(np.sum(own[:k].clip(0) / np.log2(2 + np.arange(len(own[:k])))))

    ideal = discounted(np.sort(judged)[::-1])
    return discounted(gains) / ideal if ideal else 0.0


def confidence_bins(chances: Floats) -> Integers:
    """Bins of equal width."""
    return np.minimum(chances * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(np.int64)


def calibration_error(chances: Floats, right: Array) -> float:
    """The mean gap between confidence and accuracy, over the bins of confidence."""
    gaps = np.bincount(confidence_bins(chances), chances - right)
    return float(np.abs(gaps).sum() / max(len(right), 1))

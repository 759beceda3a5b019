"""Term weights: IDF, and the weights that labels teach."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats

PSEUDO_DOCUMENTS = 2.0


def idf(documents: int, frequencies: Array) -> Floats:
    """Eq. 2. An empty corpus counts as one document, so that every weight is positive."""
    return np.log((1.0 + max(documents, 1)) / frequencies)


@dataclass(frozen=True, slots=True)
class LabelCounts:
    """How terms spread over labels. A document with n labels gives 1/n to each.

    `pairs` is a SciPy CSR array, labels by terms, of the documents that have both.
    """

    pairs: Any
    label_sizes: Floats

    @property
    def pair_labels(self) -> Array:
        return np.repeat(np.arange(len(self.label_sizes)), np.diff(self.pairs.indptr))

    def sum_by_term(self, values: Array) -> Floats:
        return np.bincount(self.pairs.indices, values, self.pairs.shape[1]).astype(np.float64)


def divergence(counts: LabelCounts) -> Floats:
    """√KL(a term's smoothed label distribution ‖ the corpus's)."""
    prior = (counts.label_sizes / counts.label_sizes.sum())[counts.pair_labels]
    totals = counts.sum_by_term(counts.pairs.data) + PSEUDO_DOCUMENTS
    # With p = (n + 2·prior) / total, the sum over labels needs only the pairs that occur.
    smoothed = counts.pairs.data + PSEUDO_DOCUMENTS * prior
    excess = counts.sum_by_term(smoothed * np.log(smoothed / (PSEUDO_DOCUMENTS * prior)))
    return np.sqrt(np.maximum(excess / totals + np.log(PSEUDO_DOCUMENTS / totals), 0.0))


def relevance_frequency(counts: LabelCounts) -> Floats:
    """The largest over labels of log2(2 + a / max(1, c)): a documents inside it, c outside."""
    inside = np.zeros(counts.pairs.shape[1], counts.pairs.dtype)
    np.maximum.at(inside, counts.pairs.indices, counts.pairs.data)
    outside = counts.sum_by_term(counts.pairs.data) - inside
    return np.log2(2.0 + inside / np.maximum(outside, 1.0))


TAUGHT: dict[str, Callable[[LabelCounts], Floats]] = {"kl": divergence, "rf": relevance_frequency}
WEIGHTINGS = ("idf", *TAUGHT)

"""Term weights: IDF, and the weights that labels teach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers, row_of_entries

PSEUDO_DOCUMENTS = 2.0
# About twenty words, in the default dimensions.
LEAD_TERMS = 90


def idf(documents: int, frequencies: Array | int) -> Floats:
    """Eq. 2. An empty corpus counts as one document, so that every weight is positive."""
    return np.log((1.0 + max(documents, 1)) / frequencies)


def emphasis(bounds: Integers, lead: float) -> Floats:
    """A factor for each entry of counts: 1 + lead for a text's first term, fading to 1."""
    lengths = np.diff(bounds)
    curve = 1 + lead * np.exp(-np.arange(lengths.max(initial=0)) / LEAD_TERMS)
    factors: Floats = curve[np.arange(bounds[-1]) - np.repeat(bounds[:-1], lengths)]
    return factors


@dataclass(frozen=True)
class LabelCounts:
    """How terms spread over labels. A document with n labels gives 1/n to each.

    `pairs` is a SciPy CSC array, labels by terms, of the documents that have both.
    """

    pairs: Any
    label_sizes: Floats

    @property
    def pair_labels(self) -> Array:
        labels: Array = self.pairs.indices
        return labels

    @cached_property
    def pair_terms(self) -> Integers:
        return row_of_entries(self.pairs.indptr)

    @cached_property
    def holders(self) -> Floats:
        """How many labelled documents have each term."""
        return self.sum_by_term(self.pairs.data)

    def sum_by_term(self, values: Array) -> Floats:
        return np.bincount(self.pair_terms, values, self.pairs.shape[1]).astype(np.float64)


def divergence(counts: LabelCounts) -> Floats:
    """√KL(a term's smoothed label distribution ‖ the corpus's)."""
    prior = (counts.label_sizes / counts.label_sizes.sum())[counts.pair_labels]
    totals = counts.holders + PSEUDO_DOCUMENTS
    # With p = (n + 2·prior) / total, the sum over labels needs only the pairs that occur.
    smoothed = counts.pairs.data + PSEUDO_DOCUMENTS * prior
    excess = counts.sum_by_term(smoothed * np.log(smoothed / (PSEUDO_DOCUMENTS * prior)))
    return np.sqrt(np.maximum(excess / totals + np.log(PSEUDO_DOCUMENTS / totals), 0.0))


def relevance_frequency(counts: LabelCounts) -> Floats:
    """The largest over labels of log2(2 + a / max(1, c)): a documents inside it, c outside."""
    inside = np.zeros(counts.pairs.shape[1], counts.pairs.dtype)
    np.maximum.at(inside, counts.pair_terms, counts.pairs.data)
    outside = counts.holders - inside
    return np.log2(2.0 + inside / np.maximum(outside, 1.0))


def rare_divergence(counts: LabelCounts) -> Floats:
    """The geometric mean of `divergence` and the IDF among labelled documents."""
    holders = np.maximum(counts.holders, 1.0)
    return np.sqrt(divergence(counts) * idf(round(counts.label_sizes.sum()), holders))


def information_gain(counts: LabelCounts) -> Floats:
    """The mutual information, in nats, of a document's label and whether it has the term."""

    def spread(values: Array) -> Floats:
        logs: Floats = values * np.log(np.maximum(values, 1e-300), dtype=np.float64)
        return logs

    total, inside = counts.label_sizes.sum(), counts.pairs.data.astype(np.float64)
    sizes, holders = counts.label_sizes[counts.pair_labels], counts.holders
    joint = counts.sum_by_term(
        spread(inside) + spread(np.maximum(sizes - inside, 0)) - spread(sizes)
    )
    margins = spread(holders) + spread(np.maximum(total - holders, 0)) - spread(total)
    gains: Floats = (joint - margins) / total
    return gains


TAUGHT: dict[str, Callable[[LabelCounts], Floats]] = {
    "kl": divergence,
    "rf": relevance_frequency,
    "kl-idf": rare_divergence,
}
WEIGHTINGS = ("idf", *TAUGHT)

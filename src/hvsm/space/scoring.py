"""The one description of a score. Kernels, server queries and explanations all follow from it.

Every measure splits the same way, which is what lets an inverted index compute it:

    overlap   Σ boost · the document's coordinate over shared terms, or Σ boost · min(tf, tf)
              for city-block; plus α² · |query| · |document| · cosine for each dense dimension
    size      Σ α² · the norm of each dimension, for the query and for the document
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.space.norms import Norm

MEASURES = ("cosine", "dot", "euclidean", "cityblock")
DISTANCES = ("euclidean", "cityblock")
K1 = 1.5
# The dimension of a search in which a document scores for holding all of the words.
COVERAGE = "coverage"
# Vectors that do not find documents themselves re-score this many of the best hits by words.
WINDOW = 50


@dataclass(frozen=True, slots=True)
class Job:
    """What sets search, similar and classify apart."""

    name: str
    is_saturated: bool = False  # Documents have BM25's coordinates, and no term weights.
    is_taught: bool = False  # Labels weigh the terms, and only labelled documents are hits.


JOBS = {
    job.name: job
    for job in (Job("search", is_saturated=True), Job("similar"), Job("classify", is_taught=True))
}


@dataclass(frozen=True, slots=True)
class Saturation:
    """BM25's coordinate: n (K1 + 1) / (n + half), where `half` grows with the document's length."""

    slope: float
    mean_length: float

    def halves(self, lengths: Array) -> Floats:
        """The count at which each document's coordinate is half its limit."""
        relative = np.maximum(lengths, 1) / max(self.mean_length, 1.0)
        halves: Floats = K1 * (1 - self.slope + self.slope * relative)
        return halves

    @staticmethod
    def coordinates(counts: Any, halves: Floats) -> Floats:
        coordinates: Floats = (K1 + 1) * counts / (counts + halves)
        return coordinates


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Scoring:
    """One way to score, fully resolved. A model gives the same object for the same options.

    Dense dimension i takes its length from the sparse dimension `sources[i]`. Its part is added
    to the best `window` hits by words or, where that is 0, to every document.
    `max_terms` cuts a query to its heaviest terms. `is_default` says that α and the measure are
    the model's own for the job.
    """

    job: Job
    measure: str
    alpha: tuple[float, ...]
    dense_alpha: tuple[float, ...] = ()
    coverage_alpha: float = 0.0
    sources: tuple[int, ...] = ()
    saturation: Saturation | None = None
    window: int = 0
    max_terms: int = 0
    is_default: bool = False
    squared_alpha: Floats = field(init=False, repr=False)
    squared_dense_alpha: Floats = field(init=False, repr=False)
    source_numbers: Integers = field(init=False, repr=False)
    is_source: Array = field(init=False, repr=False)  # for each sparse dimension
    is_dense: bool = field(init=False, repr=False)
    is_distance: bool = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "squared_alpha", np.square(self.alpha))
        object.__setattr__(self, "squared_dense_alpha", np.square(self.dense_alpha))
        object.__setattr__(self, "source_numbers", np.array(self.sources, np.int64))
        object.__setattr__(self, "is_source", np.isin(range(len(self.alpha)), self.sources))
        object.__setattr__(self, "is_dense", any(self.dense_alpha))
        object.__setattr__(self, "is_distance", self.measure in DISTANCES)

    @property
    def norm(self) -> Norm:
        """The norm that a document's size is made of. A saturated score needs none."""
        if self.job.is_taught:
            return Norm.TAUGHT
        return Norm.IDF_L1 if self.measure == "cityblock" else Norm.IDF

    def window_for(self, k: int) -> int:
        """How many hits get dense parts, or 0 for all. Every page of a query has the same."""
        if not (self.is_dense and self.window):
            return 0
        return max(self.window, k) if self.job.is_taught else self.window

    def depth(self, k: int) -> int:
        """How many hits by words it takes to know the best k."""
        return max(k, self.window_for(k))

    def dense_norms(self, norms: Array, has_vectors: Array) -> Floats:
        """[dense dimension, row], from the sparse `norms`: 0 where there is no vector."""
        dense_norms: Floats = norms[self.source_numbers] * has_vectors
        return dense_norms

    def sizes(self, norms: Array, has_vectors: Array | None = None) -> Floats:
        """Each row's size. Both arrays are [dimension, row]; the second is read if `is_dense`."""
        sizes: Floats = np.einsum("d,dr->r", self.squared_alpha, norms)
        if self.is_dense and has_vectors is not None:
            sizes += self.squared_dense_alpha @ self.dense_norms(norms, has_vectors)
        return sizes

    def dense_lengths(self, norms: Array, has_vectors: Array) -> Floats:
        """|document| for each [dense dimension, row]: 1 in a saturated score."""
        return (
            1.0 * has_vectors if self.saturation else np.sqrt(self.dense_norms(norms, has_vectors))
        )

    def scales(self, sizes: Array) -> Floats:
        """What a similarity multiplies the overlap by, for a query or a document (eq. 30)."""
        if self.measure != "cosine":
            return np.ones(len(sizes))
        scales: Floats = 1.0 / np.sqrt(np.where(sizes > 0, sizes, np.inf))
        return scales

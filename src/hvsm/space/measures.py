"""The scores, each as a function of an overlap and two sizes.

Every measure splits the same way, which is what lets an inverted index compute it:

    overlap   Σ boost · tf(document) over shared terms, or Σ boost · min(tf, tf) for city-block
    size      Σ α² · the norm of each dimension, for the query and for the document
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.space.norms import Norm

MEASURES = ("cosine", "dot", "euclidean", "cityblock")
DISTANCES = ("euclidean", "cityblock")


@dataclass(frozen=True, slots=True)
class Scoring:
    """One way to score, fully resolved. It is hashable, so stores can cache what it implies.

    `job` is search, similar or classify; search has the measure "pivoted". `is_default` says that
    α and the measure are the model's own for that job.
    """

    job: str
    measure: str
    alpha: tuple[float, ...]
    slope: float = 1.0
    pivot: float = 0.0
    is_default: bool = False
    squared_alpha: Floats = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "squared_alpha", np.square(self.alpha))

    @property
    def norm(self) -> Norm:
        """The stored norm that a document's size is made of."""
        if self.job == "similar":
            return Norm.IDF_L1 if self.measure == "cityblock" else Norm.IDF
        return Norm.PLAIN if self.job == "search" else Norm.TAUGHT

    @property
    def is_distance(self) -> bool:
        return self.measure in DISTANCES

    def sizes(self, norms: Array) -> Floats:
        """Each document's size, from its `norm`, laid out [dimension, row]."""
        sizes: Floats = np.einsum("d,dr->r", self.squared_alpha, norms)
        return sizes

    def document_scales(self, sizes: Array) -> Floats:
        """What a similarity multiplies the overlap by for each document; 0 for an empty one."""
        if self.measure == "dot":  # eq. 34
            return np.ones(len(sizes))
        # At slope 1 this is the hyper-norm of eq. 30.
        return _inverse((1 - self.slope) * self.pivot + self.slope * np.sqrt(sizes))

    def query_scales(self, sizes: Array) -> Floats:
        return _inverse(np.sqrt(sizes)) if self.measure == "cosine" else np.ones(len(sizes))

    def gaps(self, overlaps: Any, query_sizes: Any, document_sizes: Any) -> Floats:
        """Σ α² (q - d)² (eq. 33, squared) or Σ α² |q - d| (eq. 35)."""
        gaps: Floats = np.maximum(query_sizes + document_sizes - 2 * overlaps, 0.0)
        return gaps

    def scores(self, overlaps: Array, query_sizes: Array, document_sizes: Array) -> Floats:
        """The measure for pairs of a query and a document."""
        if self.is_distance:
            gaps = self.gaps(overlaps, query_sizes, document_sizes)
            return np.sqrt(gaps) if self.measure == "euclidean" else gaps
        return overlaps * self.query_scales(query_sizes) * self.document_scales(document_sizes)


def _inverse(values: Floats) -> Floats:
    return 1.0 / np.where(values > 0, values, np.inf)

"""Dense dimensions: what makes their vectors, and how they are kept in a byte a number."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from hvsm.arrays import Array
from hvsm.space.counts import Counts

# The one dense dimension of an encoder that reads the whole text.
MEANING = "meaning"


class Encoder(Protocol):
    @property
    def dimensions(self) -> Mapping[str, str]:
        """Each dense dimension, and the sparse one whose length it takes."""

    @property
    def width(self) -> int: ...

    @property
    def finds(self) -> bool:
        """Whether its vectors find documents, or only re-score those that the words found."""

    def encode(self, counts: Counts, weights: Callable[[], Array], *, is_query: bool) -> Array:
        """float32 [dense dimension, row, width], each of length 1 or 0.

        `weights()` gives the TF · IDF of each entry of the counts.
        """


def quantised(vectors: Array) -> Array:
    """int8 vectors in the same directions, each scaled to use the whole range."""
    peaks = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-30)
    small: Array = np.rint(vectors * (127 / peaks)).astype(np.int8)
    return small


def inverse_lengths(vectors: Array) -> Array:
    """float32: what brings each vector to length 1, or 0 for one that is 0."""
    squares = np.einsum("...w,...w->...", vectors, vectors, dtype=np.float32)
    inverses: Array = 1 / np.sqrt(np.where(squares > 0, squares, np.float32("inf")))
    return inverses


def unit_vectors(vectors: Array) -> Array:
    """float32 vectors of length 1 or 0, as from quantised ones."""
    units: Array = vectors * inverse_lengths(vectors)[..., None]
    return units

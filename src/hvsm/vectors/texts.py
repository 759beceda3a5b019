"""The encoder of vectors that stand for a whole text: the dense dimension `meaning`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from hvsm.arrays import Array
from hvsm.space.counts import Counts


class TextVectors(Protocol):
    def embed(self, texts: Sequence[str], is_query: bool) -> Array:
        """float32 [1, text, width], each of length 1 or 0. No text affects another's vector."""


@dataclass(frozen=True, slots=True)
class TextEncoder:
    vectors: TextVectors
    dimensions: Mapping[str, str]
    width: int
    finds: bool

    def encode(self, counts: Counts, weights: Callable[[], Array], *, is_query: bool) -> Array:
        return self.vectors.embed(counts.texts, is_query)

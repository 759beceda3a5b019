"""The spellings that one thread has met, numbered, so that each is described and stemmed once."""

from codecs import utf_32_le_decode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.analysis.features import describe_types
from hvsm.analysis.folding import fold
from hvsm.analysis.tokenizer import tokenize
from hvsm.arrays import Array, Integers, Keys
from hvsm.space.terms import code_points


@dataclass(slots=True)
class NewTypes:
    """Types met for the first time, numbered from `first`."""

    first: int
    words: list[str]
    features: Keys
    fixed: Array


class LexiconFullError(Exception):
    """The lexicon is spent; take a new one."""


class Lexicon:
    def __init__(self, kinds: Array, capacity: int) -> None:
        """`capacity` is a power of two."""
        self.capacity = capacity
        self.size = 1  # Type 0 is the break.
        self._kinds = kinds
        self.tables = kinds, np.zeros((2 * capacity, 2), np.uint64)

    def tokenize(
        self, texts: Sequence[str]
    ) -> tuple[Integers, Array, Array, Array, NewTypes | None]:
        """The texts' bounds in tokens, each token's type, start and end, and the new types."""
        first, lengths = self.size, np.fromiter(map(len, texts), np.int64, len(texts))
        size, bounds, types, starts, ends, spellings = tokenize(
            code_points("".join(texts)), lengths, *self.tables, first, self.capacity
        )
        if size < 0:
            raise LexiconFullError
        self.size = size
        new = self._describe(first, spellings) if size > first else None
        return bounds, types, starts, ends, new

    def _describe(self, first: int, spellings: Array) -> NewTypes:
        folded = "\n".join(map(fold, utf_32_le_decode(spellings.data)[0].split("\n")))
        described = describe_types(self.size - first, spellings, code_points(folded), self._kinds)
        return NewTypes(first, folded.split("\n")[:-1], *described)

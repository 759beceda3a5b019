"""The spellings that one thread has met, numbered, so that each is described and stemmed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from hvsm.analysis.features import TYPE_FEATURES, describe_types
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
        self._slots = np.zeros((2 * capacity, 2), np.uint64)

    def tokenize(self, texts: Sequence[str]) -> tuple[Integers, Array, NewTypes | None]:
        """The texts' bounds in tokens, the rows (type, start, end), and the new types."""
        text = code_points("".join(texts))
        text_bounds = np.array([0, *accumulate(map(len, texts))], np.int64)
        bounds = np.empty_like(text_bounds)
        tokens = np.empty((3, len(text)), np.uint32)
        spellings = np.empty(2 * len(text), np.uint32)
        first = self.size
        size, spelled = tokenize(
            text, text_bounds, self._kinds, self._slots, first, self.capacity,
            bounds, tokens, spellings,
        )  # fmt: skip
        if size < 0:
            raise LexiconFullError
        self.size = size
        return bounds, tokens, self._describe(first, spellings[:spelled]) if spelled else None

    def _describe(self, first: int, spellings: Array) -> NewTypes:
        folded = "\n".join(map(fold, spellings.tobytes().decode("utf-32-le").split("\n")))
        words = folded.split("\n")[:-1]
        features = np.empty((len(words), TYPE_FEATURES), np.uint64)
        fixed = np.empty(len(words), np.uint8)
        describe_types(spellings, code_points(folded), self._kinds, features, fixed)
        return NewTypes(first, words, features, fixed)

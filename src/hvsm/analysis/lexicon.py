"""The spellings that one thread has met, numbered, so that each is described and stemmed once."""

from codecs import utf_32_le_decode
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.analysis.folding import fold
from hvsm.analysis.names import find_words
from hvsm.analysis.tagged import HYPHEN, NAME, PART, PUNCTUATION, SPAN
from hvsm.analysis.tokenizer import BREAK, DASH, JOINING_HYPHEN, kind_at, tokenize
from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel, lean_kernel
from hvsm.space.terms import code_points, scramble


@lean_kernel
def _number(
    spans: Array, required: int, slots: Array, known: int, capacity: int, examples: Array
) -> int:
    """Give a type to each span with one of the `required` flags, or to all for 0.

    `slots` is an open hash table of (hash, type), and `examples` notes where each new type is.
    Returns the number of types, or -1 past `capacity`.
    """
    mask = np.uint64(len(slots) - 1)
    for at in range(len(spans)):
        span = spans[at]
        if required and not span.flags & required:
            continue
        slot = scramble(span.key) & mask
        while slots[slot, 0] != span.key and slots[slot, 1] != BREAK:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot, 1] == BREAK and span.key != BREAK:
            if known == capacity:
                return -1
            slots[slot, 0], slots[slot, 1], examples[known] = span.key, known, span
            known += 1
        span.type = slots[slot, 1]
    return known


@kernel
def _spell(text: Array, kinds: Array, spans: Array) -> Array:
    """The spans' characters, one span a line. A run of signs is one, and a name has no spaces."""
    room = len(spans)
    for span in spans:
        room += span.end - span.start
    lines, end = np.empty(room, np.uint32), 0
    for span in spans:
        for at in range(span.start, span.end if span.tag < PUNCTUATION else span.start + 1):
            is_dash = kind_at(text, at, len(text), kinds) == DASH
            lines[end] = JOINING_HYPHEN if span.tag == HYPHEN else 45 if is_dash else text[at]
            end += text[at] > 32
        lines[end], end = 10, end + 1
    return lines[:end]


@dataclass(slots=True)
class NewTypes:
    """Types met for the first time, numbered from `first`, one a line."""

    first: int
    written: Array  # code points
    folded: str


class LexiconFullError(Exception):
    """The lexicon is spent; take a new one."""


class Lexicon:
    def __init__(self, kinds: Array, capacity: int) -> None:
        """`capacity` is a power of two."""
        self.capacity = capacity
        self.size = 1  # Type 0 is the break.
        self.kinds = kinds
        self._slots = np.zeros((2 * capacity, 2), np.uint64)
        self._examples = np.empty(capacity, SPAN)

    def read(self, texts: Sequence[str]) -> tuple[Integers, tuple[Array, ...], NewTypes | None]:
        """The texts' lengths, the first four fields of Tagged, and the new types.

        The spans have their types, and offsets into the texts laid end to end.
        """
        text, first = code_points("".join(texts)), self.size
        lengths = np.array(list(map(len, texts)), np.int64)
        bounds, tokens = tokenize(text, lengths, self.kinds)
        self._give_types(tokens, 0)
        word_bounds, words = find_words(text, lengths, self.kinds, bounds, tokens)
        self._give_types(words, PART | NAME)
        new = None
        if self.size > first:
            written = _spell(text, self.kinds, self._examples[first : self.size])
            lines = utf_32_le_decode(written.data)[0]
            folded = lines.lower() if lines.isascii() else "\n".join(map(fold, lines.split("\n")))
            new = NewTypes(first, written, folded)
        return lengths, (bounds, tokens, word_bounds, words), new

    def _give_types(self, spans: Array, required: int) -> None:
        size = _number(spans, required, self._slots, self.size, self.capacity, self._examples)
        if size < 0:
            raise LexiconFullError
        self.size = size

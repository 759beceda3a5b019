"""Gives each span its key, and decides where a function word is a content word too."""

from typing import Any

import numpy as np

from hvsm.analysis.tagged import (
    ADJECTIVE,
    CAPITAL,
    COMPOUND,
    CONNECTIVE,
    CONTENT,
    FUNCTION,
    HOMOGRAPH,
    HYPHEN,
    INNER_CAPITAL,
    LOWER,
    NAME,
    NOUN,
    PART,
    PUNCTUATION,
)
from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import lean_kernel
from hvsm.space.terms import STEM_MASK

_CASE = CAPITAL | INNER_CAPITAL | LOWER
_IN_CAPITALS = CAPITAL | INNER_CAPITAL


@lean_kernel
def _is_named(tokens: Array, at: int, first: int, end: int, flags: Any) -> bool:
    """Whether a function word's case or tag makes it a name: WHO, in May, vitamin A, the will."""
    if flags & _CASE == _IN_CAPITALS:
        loud = quiet = 0
        for other in range(max(first, at - 3), min(end, at + 4)):
            loud += other != at and tokens[other].flags & _CASE == _IN_CAPITALS
            quiet += tokens[other].flags & LOWER
        if flags & HOMOGRAPH:
            return loud < 2 or quiet > 0
        return loud < 2 - (quiet == 0) and not flags & CONNECTIVE
    if not flags & HOMOGRAPH:
        return False
    # The tagger sees no case, so it takes many an "us" for the country.
    if tokens[at].tag == NOUN and tokens[at].end - tokens[at].start > 2:
        return True
    if not flags & CAPITAL or at == first or tokens[at - 1].tag >= PUNCTUATION:
        return False
    # Inside A Title Like This, a capital says nothing.
    return not (at + 1 < end and tokens[at - 1].flags & tokens[at + 1].flags & CAPITAL)


@lean_kernel
def give_keys(
    lengths: Integers,
    bounds: Integers,
    tokens: Array,
    word_bounds: Integers,
    words: Array,
    types: Keys,
    is_tagged: bool,
) -> None:
    """Finish the spans of Tagged. `types` holds each type's key and flags.

    A phrase is two nouns or adjectives in a row, or without tags any two content words.
    """
    offset = 0
    for row in range(len(lengths)):
        at, is_open = bounds[row], False
        for token in tokens[at : bounds[row + 1]]:
            token.key, token.start, token.end = 0, token.start - offset, token.end - offset
        for word in words[word_bounds[row] : word_bounds[row + 1]]:
            word.start, word.end = word.start - offset, word.end - offset
            word.key, flags = types[word.type, 0], np.int64(word.flags | types[word.type, 1])
            if not flags & (PART | NAME):
                while tokens[at].tag >= PUNCTUATION:
                    is_open &= tokens[at].tag == HYPHEN
                    at += 1
                token = tokens[at]
                if flags & FUNCTION and flags & (CAPITAL | HOMOGRAPH):
                    is_named = _is_named(tokens, at, bounds[row], bounds[row + 1], flags)
                    flags |= CONTENT * is_named
                is_content = flags & CONTENT != 0
                joins = is_content and (not is_tagged or token.tag in (NOUN, ADJECTIVE))
                flags |= COMPOUND * (joins and is_open)
                token.key = (word.key & STEM_MASK) * np.uint64(is_content)
                word.tag, word.group = token.tag, token.group
                at, is_open = at + 1, joins
            word.flags = flags
        offset += lengths[row]

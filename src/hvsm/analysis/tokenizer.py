"""Splits code points into tokens.

Words are runs of letters and digits. English contractions split as treebanks split them. Scripts
written without spaces give one token per character, and pairs keep those in order.
"""

from typing import Any

import numpy as np

from hvsm.analysis.tagged import (
    CAPITAL,
    DIGITS,
    HYPHEN,
    INNER_CAPITAL,
    LOWER,
    OTHER,
    PUNCTUATION,
    RUN,
    SPAN,
    UNSPACED,
)
from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel, lean_kernel
from hvsm.space.terms import HASH_SEED, absorb

# The kinds of character. Those up to MARK continue a word.
LETTER, DIGIT, MARK, SPACE, LINE_END, SYLLABLE, EMOJI, APOSTROPHE, DASH, SIGN = range(10)
BREAK = 0  # The hash and type of a blank line, and of the padding around a text.
JOINING_HYPHEN = 0x2010
_CASE_BIT, _COMMA, _DOT = 32, 44, 46


@lean_kernel
def kind_at(text: Array, at: int, end: int, kinds: Array) -> Any:
    if at >= end:
        return SPACE
    return kinds[min(np.uint64(text[np.uint64(at)]), np.uint64(len(kinds) - 1))]


@kernel
def _lowered(character: Any) -> Any:
    """ASCII in lower case, which spares most words a second type. `fold` sees to the rest."""
    code = np.uint64(character)
    return code | np.uint64(_CASE_BIT * (code - np.uint64(65) < np.uint64(26)))


@lean_kernel
def _contraction_end(text: Array, at: int, end: int, kinds: Array) -> int:
    """Where 's, 'd, 'm, 't, 're, 've or 'll ends if it starts at `at`, else 0."""
    if kind_at(text, at, end, kinds) != APOSTROPHE or kind_at(text, at + 1, end, kinds) != LETTER:
        return 0
    first = text[at + 1] | _CASE_BIT
    if kind_at(text, at + 2, end, kinds) > MARK:
        after_n = (text[at - 1] | _CASE_BIT) == 110
        return at + 2 if first in (115, 100, 109) or (first == 116 and after_n) else 0
    pair = first * 0x200000 + (text[at + 2] | _CASE_BIT)
    known = pair in (114 * 0x200000 + 101, 118 * 0x200000 + 101, 108 * 0x200000 + 108)
    return at + 3 if known and kind_at(text, at + 3, end, kinds) > MARK else 0


@kernel
def shape_of(character: Any) -> Any:
    """LOWER, INNER_CAPITAL or DIGITS for an ASCII letter or digit, else 0."""
    code = np.uint64(character)
    return (
        LOWER * (code - np.uint64(97) < np.uint64(26))
        + INNER_CAPITAL * (code - np.uint64(65) < np.uint64(26))
        + DIGITS * (code - np.uint64(48) < np.uint64(10))
    )


@lean_kernel
def hash_of(text: Array, start: int, end: int) -> Any:
    state = HASH_SEED
    for at in range(np.uint64(start), np.uint64(end)):
        state = absorb(state, _lowered(text[at]))
    return state


@lean_kernel
def _continues_number(text: Array, first: int, start: int, at: int, end: int, kinds: Array) -> bool:
    """Whether the dot or comma at `at` is inside a number: as in 1,250.75, but not in 1,2,3.

    A version such as 3.8.2 ends at its second dot. It is a name of two tokens, found by 3.8 too.
    """
    stop = at + 1
    while kind_at(text, stop, end, kinds) == DIGIT:
        stop += 1
    if stop == at + 1 or kind_at(text, at - 1, end, kinds) != DIGIT:
        return False
    if text[at] == _COMMA and stop - at == 4:
        return True
    before = at - 1
    while before >= start and text[before] != text[at]:
        before -= 1
    is_list = stop + 1 < end and text[stop] == _COMMA and shape_of(text[stop + 1]) == DIGITS
    is_list |= start > first and text[start - 1] == _COMMA
    return before < start and not (text[at] == _COMMA and is_list)


@kernel
def tokenize(text: Array, lengths: Integers, kinds: Array) -> tuple[Integers, Array]:
    """The bounds and tokens of texts that are laid end to end, with offsets into the whole."""
    bounds, tokens = np.empty(len(lengths) + 1, np.int64), np.empty(len(text), SPAN)
    count = np.uint64(0)
    end = bounds[0] = 0
    for row in range(len(lengths)):
        first, end = end, end + lengths[row]
        at, word_end, contraction, line_ends = first, -1, 0, 0
        while at < end:
            start, kind = at, kind_at(text, at, end, kinds)
            character = text[np.uint64(at)]
            state, flags, tag = absorb(HASH_SEED, _lowered(character)), 0, OTHER
            at += 1
            if contraction:
                at, contraction = contraction, 0
                state = hash_of(text, start, at)
            elif kind <= DIGIT:
                shape = shape_of(character)
                flags = RUN | (CAPITAL if shape == INNER_CAPITAL else shape)
                while True:
                    following = kind_at(text, at, end, kinds)
                    if following > MARK and not (
                        following == SIGN
                        and flags & DIGITS
                        and text[at] in (_COMMA, _DOT)
                        and _continues_number(text, first, start, at, end, kinds)
                    ):
                        break
                    character = text[np.uint64(at)]
                    state, flags = absorb(state, _lowered(character)), flags | shape_of(character)
                    at += 1
                if following == APOSTROPHE:
                    contraction = _contraction_end(text, at, end, kinds)
                    if contraction and (text[at + 1] | _CASE_BIT) == 116 and at - 1 > start:
                        at -= 1
                        state = hash_of(text, start, at)
                word_end = at
            elif kind <= LINE_END:
                line_ends += kind == LINE_END
                if line_ends != 2 or kind != LINE_END:
                    continue
                state, tag = np.uint64(BREAK), PUNCTUATION
            elif kind <= EMOJI:
                while kind_at(text, at, end, kinds) == MARK:
                    at += 1
                state, flags = hash_of(text, start, at), UNSPACED * (kind == SYLLABLE)
            else:
                tag = PUNCTUATION
                if kind == DASH and word_end == start and kind_at(text, at, end, kinds) <= DIGIT:
                    state, tag = absorb(HASH_SEED, JOINING_HYPHEN), HYPHEN
                elif kind == DASH:
                    state = absorb(HASH_SEED, 45)
                while at < end and text[at] == character:
                    at += 1
            line_ends *= kind == LINE_END
            token = tokens[count]
            token.key, token.start, token.end, token.type = state, start, at, BREAK
            token.flags, token.tag, token.group = flags, tag, tag
            count += np.uint64(1)
        bounds[row + 1] = count
    return bounds, tokens[:count]

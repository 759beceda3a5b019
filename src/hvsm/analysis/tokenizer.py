"""Splits code points into tokens and gives each distinct spelling a number, in one pass.

Words are runs of letters and digits. English contractions split as treebanks split them. Scripts
written without spaces give one token per character, and the phrase dimension pairs those up.
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.compiled import kernel
from hvsm.space.terms import HASH_SEED, absorb, scramble

# The kinds of character. Those up to MARK continue a word.
LETTER, DIGIT, MARK, SPACE, LINE_END, SYLLABLE, EMOJI, APOSTROPHE, DASH, SIGN = range(10)
BREAK = 0  # The type of a blank line, and of the padding around a text.
JOINING_HYPHEN = 0x2010
_LOWER = 32


@kernel
def kind_at(text: Array, at: int, end: int, kinds: Array) -> Any:
    if at >= end:
        return SPACE
    return kinds[min(np.uint64(text[np.uint64(at)]), np.uint64(len(kinds) - 1))]


@kernel
def _lowered(character: Any) -> Any:
    """ASCII in lower case, which spares most words a second type. `fold` sees to the rest."""
    code = np.uint64(character)
    return code | np.uint64(_LOWER * (code - np.uint64(65) < np.uint64(26)))


@kernel
def _contraction_end(text: Array, at: int, end: int, kinds: Array) -> int:
    """Where 's, 'd, 'm, 't, 're, 've or 'll ends if it starts at `at`, else 0."""
    if kind_at(text, at, end, kinds) != APOSTROPHE or kind_at(text, at + 1, end, kinds) != LETTER:
        return 0
    first = text[at + 1] | _LOWER
    if kind_at(text, at + 2, end, kinds) > MARK:
        after_n = (text[at - 1] | _LOWER) == 110
        return at + 2 if first in (115, 100, 109) or (first == 116 and after_n) else 0
    pair = first * 0x200000 + (text[at + 2] | _LOWER)
    known = pair in (114 * 0x200000 + 101, 118 * 0x200000 + 101, 108 * 0x200000 + 108)
    return at + 3 if known and kind_at(text, at + 3, end, kinds) > MARK else 0


@kernel
def tokenize(
    text: Array, lengths: Integers, kinds: Array, slots: Array, known: int, capacity: int
) -> tuple[int, Integers, Array, Array, Array, Array]:
    """Split texts that are laid end to end. `slots` is an open hash table of (hash, type).

    Returns the number of types, or -1 past `capacity`; the texts' bounds in tokens; each token's
    type, start and end; and the spellings of the new types, one a line.
    """
    bounds, spellings = np.empty(len(lengths) + 1, np.int64), np.empty(2 * len(text), np.uint32)
    types = np.empty(len(text), np.uint32)
    starts, ends = np.empty(len(text), np.uint32), np.empty(len(text), np.uint32)
    mask = np.uint64(len(slots) - 1)
    count, spelled = np.uint64(0), 0
    end = bounds[0] = 0
    for row in range(len(lengths)):
        first, end = end, end + lengths[row]
        at, word_end, contraction, line_ends = first, -1, 0, 0
        while at < end:
            start, kind = at, kind_at(text, at, end, kinds)
            character = _lowered(text[np.uint64(at)])
            at += 1
            if contraction == 0 and MARK <= kind <= LINE_END:
                line_ends += kind == LINE_END
                if line_ends == 2 and kind == LINE_END:
                    types[count], starts[count], ends[count] = BREAK, 0, 0
                    count += np.uint64(1)
                continue
            line_ends, is_word = 0, True
            if contraction:
                at, contraction = contraction, 0
            elif kind <= DIGIT:
                while True:
                    following = kind_at(text, at, end, kinds)
                    if following <= MARK:
                        at += 1
                    elif (
                        following == SIGN
                        and text[at] in (44, 46)
                        and kind_at(text, at - 1, end, kinds) == DIGIT
                        and kind_at(text, at + 1, end, kinds) == DIGIT
                    ):
                        at += 2
                    else:
                        break
                if following == APOSTROPHE:
                    contraction = _contraction_end(text, at, end, kinds)
                    if contraction and (text[at + 1] | _LOWER) == 116 and at - 1 > start:
                        at -= 1
                word_end = at
            elif kind in (SYLLABLE, EMOJI):
                while kind_at(text, at, end, kinds) == MARK:
                    at += 1
            else:
                is_word = False
                if kind == DASH and word_end == start and kind_at(text, at, end, kinds) <= DIGIT:
                    character = np.uint64(JOINING_HYPHEN)
                elif kind == DASH:
                    character = np.uint64(45)
                while at < end and text[at] == text[start]:
                    at += 1
            state = absorb(HASH_SEED, character)
            stop = at if is_word else start + 1
            for position in range(np.uint64(start + 1), np.uint64(stop)):
                state = absorb(state, _lowered(text[position]))
            slot = scramble(state) & mask
            while slots[slot, 0] != state and slots[slot, 1] != BREAK:
                slot = (slot + np.uint64(1)) & mask
            if slots[slot, 1] == BREAK:
                if known == capacity:
                    return -1, bounds, types, starts, ends, spellings
                slots[slot, 0], slots[slot, 1] = state, known
                known += 1
                spellings[spelled] = character
                for offset in range(1, stop - start):
                    spellings[spelled + offset] = text[start + offset]
                spelled += stop - start + 1
                spellings[spelled - 1] = 10
            types[count], starts[count], ends[count] = slots[slot, 1], start - first, at - first
            count += np.uint64(1)
        bounds[row + 1] = count
    return known, bounds, types[:count], starts[:count], ends[:count], spellings[:spelled]

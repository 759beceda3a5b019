"""Tagged tokens to counts per dimension."""

import numpy as np

from hvsm.analysis.tagged import ADJECTIVE, HYPHEN, NOUN
from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import kernel
from hvsm.space.terms import phrase_stem

_TERMS_PER_TOKEN = 3


@kernel
def count_tokens(
    token_bounds: Integers,
    stems: Keys,
    classes: Array,
    groups: Array,
    has_word: bool,
    phrase_dimension: int,
) -> tuple[Integers, Keys, Array]:
    """Count each stem in its group's dimension, in `word` (dimension 0) and in phrases.

    `phrase_dimension` is 0 where there is none. A stem's first `word` entry is directly followed
    by the entry of its group, which lets the embedded store keep the two as one posting.
    """
    bounds = np.empty(len(token_bounds), np.int64)
    keys = np.empty(_TERMS_PER_TOKEN * len(stems), np.uint64)
    counts = np.empty(len(keys), np.uint32)
    longest = 0
    for row in range(len(token_bounds) - 1):
        longest = max(longest, token_bounds[row + 1] - token_bounds[row])
    size = 16
    while size < (_TERMS_PER_TOKEN + 1) * longest:
        size *= 2
    # Slots hold an entry's number plus one; those of earlier rows count as free.
    slots = np.zeros(size, np.uint32)
    entries, nothing = np.uint64(0), np.uint64(0)
    bounds[0] = 0
    for row in range(len(token_bounds) - 1):
        first_entry, previous = entries, nothing
        mask = np.uint64(min(size - 1, 4095))
        while mask < (_TERMS_PER_TOKEN + 1) * (token_bounds[row + 1] - token_bounds[row]) - 1:
            mask = mask * np.uint64(2) + np.uint64(1)
        for at in range(np.uint64(token_bounds[row]), np.uint64(token_bounds[row + 1])):
            stem, kind = stems[at], classes[at]
            if stem == nothing:
                previous = previous if kind == HYPHEN else nothing
                continue
            joins = phrase_dimension > 0 and kind in (NOUN, ADJECTIVE)
            for which in range(0 if has_word else 1, 3 if joins and previous else 2):
                key = stem
                if which == 1:
                    key = stem | np.uint64(groups[at] + has_word)
                elif which == 2:
                    key = phrase_stem(previous, stem) | np.uint64(phrase_dimension)
                slot = ((key >> np.uint64(24)) + key) & mask
                while slots[slot] > first_entry and keys[slots[slot] - np.uint64(1)] != key:
                    slot = (slot + np.uint64(1)) & mask
                if slots[slot] > first_entry:
                    counts[slots[slot] - np.uint64(1)] += 1
                else:
                    keys[entries], counts[entries] = key, 1
                    entries += np.uint64(1)
                    slots[slot] = entries
            previous = stem if joins else nothing
        bounds[row + 1] = entries
    return bounds, keys[:entries].copy(), counts[:entries].copy()

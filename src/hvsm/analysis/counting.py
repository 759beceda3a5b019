"""Words to counts per dimension."""

from typing import Any

import numpy as np

from hvsm.analysis.tagged import COMPOUND, CONTENT, FUNCTION, NAME, PART
from hvsm.arrays import Array, Integers, Keys
from hvsm.compiled import kernel
from hvsm.space.terms import STEM_MASK, phrase_stem

# A token has up to six terms. A part or a name also pairs with the names around it.
_TOKEN_TERMS, _NAME_TERMS = 6, 16


@kernel
def count_words(
    word_bounds: Integers, words: Array, phrase: int, exact: int, notes_origins: bool
) -> tuple[Integers, Keys, Array, Array]:
    """The bounds, keys and counts of each text's terms, and if asked the words they came from.

    `phrase` and `exact` are dimensions, 0 where the scheme has none. A scheme with `exact` has
    `word` first, and `function` and `pair` next after `exact`. A first occurrence gives word, group
    and exact in a row, and pair before phrase, which lets a store keep them as one posting.
    An origin is the first and the second word of a pair, or the same word twice.
    """
    rooms = np.zeros(len(word_bounds), np.int64)
    for row in range(len(word_bounds) - 1):
        for word in words[word_bounds[row] : word_bounds[row + 1]]:
            rooms[row] += _NAME_TERMS if word.flags & (PART | NAME) else _TOKEN_TERMS
    room: Any = 0
    largest: Any = 0
    for own in rooms:
        room, largest = room + own, max(largest, own)
    bounds, keys = np.empty(len(word_bounds), np.int64), np.empty(room, np.uint64)
    counts, origins = np.empty(room, np.uint32), np.empty((room * notes_origins, 2), np.uint32)
    size = 16
    while size <= largest:
        size *= 2
    # Slots hold an entry's number plus one; those of earlier rows count as free.
    slots = np.zeros(size, np.uint32)
    terms, partners = np.empty(_NAME_TERMS, np.uint64), np.empty(_NAME_TERMS, np.int64)
    entries, one, previous = np.uint64(0), np.uint64(1), 0
    bounds[0] = 0
    for row in range(len(word_bounds) - 1):
        first_entry, mask = entries, np.uint64(min(size - 1, 8191))
        while mask < rooms[row]:
            mask = mask * np.uint64(2) + one
        for at in range(word_bounds[row], word_bounds[row + 1]):
            word = words[np.uint64(at)]
            stem, flags, found = word.key & STEM_MASK, word.flags, np.uint64(0)
            is_token = not flags & (PART | NAME)
            if flags & CONTENT:
                terms[found] = stem
                found += np.uint64(exact > 0)
                terms[found] = stem | np.uint64(word.group + (exact > 0))
                found += np.uint64(is_token)
                terms[found] = word.key | np.uint64(exact)
                found += np.uint64(exact > 0 and not flags & PART)
            terms[found] = stem | np.uint64(exact + 1)
            found += np.uint64(exact > 0 and flags & FUNCTION > 0)
            singles, before = found, at - 1
            while exact and stem and before >= word_bounds[row]:
                other = words[np.uint64(before)]
                if other.last + 1 < word.first:
                    break
                if other.last + 1 == word.first and other.key:
                    terms[found] = phrase_stem(other.key & STEM_MASK, stem) | np.uint64(exact + 2)
                    partners[found], found = before, found + one
                before -= 1
            if phrase and flags & COMPOUND:
                terms[found] = phrase_stem(words[previous].key & STEM_MASK, stem) | np.uint64(
                    phrase
                )
                partners[found], found = previous, found + one
            previous = at if is_token else previous
            for which in range(found):
                key = terms[which]
                slot = ((key >> np.uint64(24)) + key) & mask
                while slots[slot] > first_entry and keys[slots[slot] - one] != key:
                    slot = (slot + one) & mask
                if slots[slot] > first_entry:
                    counts[slots[slot] - one] += 1
                    continue
                if notes_origins:
                    origins[entries, 0] = at if which < singles else partners[which]
                    origins[entries, 1] = at
                keys[entries], counts[entries] = key, 1
                entries += one
                slots[slot] = entries
        bounds[row + 1] = entries
    return bounds, keys[:entries].copy(), counts[:entries].copy(), origins[:entries]

"""How much each word of a search counts, and what a document needs to hold all of them."""

from typing import Any

import numpy as np

from hvsm.analysis.names import MAX_PARTS
from hvsm.analysis.tagged import (
    CONTENT,
    DECISIVE,
    FUNCTION,
    HOMOGRAPH,
    HYPHENATED,
    NAME,
    PART,
    PARTICLE,
    UNSPACED,
    VERB,
)
from hvsm.arrays import Array, Floats, Integers, Keys
from hvsm.compiled import kernel, lean_kernel
from hvsm.model.queries import PREFERRED, WANTED
from hvsm.space.scoring import K1
from hvsm.space.terms import DIMENSION_MASK, STEM_MASK, phrase_stem, position_of

# What is known of a query's word.
UNSPELLED = 1  # No document spells it so.
LACKING = 2  # No document has it in any form.
REPLACED = 4  # It is a prefix, and its completions stand in for it.
QUOTED = 8
CARRYING = 16  # It is a function word that carries the query.
JOINED = 32  # It is as one with the word before: in a name, or among function words alone.
KEYWORD = 64  # Its query is a few keywords, all of which a good hit has, and no description.

# The most content words that are taken for keywords. A name is one, and a Chinese character less.
MAX_KEYWORDS = 5
# The parts of a name count in full, so the whole counts for less than a word, and the other way
# round in a token such as KX4410.
NAME_SHARE, HYPHENATED_SHARE, PART_SHARE = 0.7, 0.2, 0.2
# Joined words are more like one word than like a pair, and "of wine" is hardly a phrase.
JOINED_PAIR_SHARE, LIGHT_PAIR_SHARE = 4.0, 0.2
# A pair of Chinese characters weighs about as much as one character.
SYLLABLE_PAIR_SHARE = 7.0
# A lone "may" or "us" among keywords is perhaps the month or the country.
HOMOGRAPH_SHARE = 0.8
# In a description, one "not" or "up" matters less.
DESCRIPTIVE_SHARE = 0.25
_SYLLABLE_SIZE = 0.75
_MAX_SPANS = 96
# The store is asked about so many of a query's rare words; the rest are taken to be there.
_MAX_DOUBTED = 64


@kernel
def doubt(words: Array, exact: int, known: Keys, buckets: Array) -> tuple[Array, int]:
    """Each word's status if the index held only the `known` terms, and how many are in doubt."""
    statuses, doubtful = np.zeros(len(words), np.uint8), 0
    for at in range(len(words) if exact else 0):
        key, flags = words[at].key, words[at].flags
        if flags & CONTENT and position_of(key | np.uint64(exact), known, buckets) == len(known):
            is_lacking = position_of(key & STEM_MASK, known, buckets) == len(known)
            statuses[at] = UNSPELLED * (not flags & PART) | LACKING * is_lacking
            doubtful += statuses[at] > 0
    return statuses, doubtful


@kernel
def doubted_terms(
    word_bounds: Integers, words: Array, statuses: Array, exact: int
) -> tuple[Integers, Integers, Keys]:
    """The place and the query of each word in doubt, and the keys of its spelling and its stem."""
    places, rows = np.empty(len(words), np.int64), np.empty(len(words), np.int64)
    keys, count = np.empty(2 * len(words), np.uint64), 0
    for row in range(len(word_bounds) - 1):
        most = count + _MAX_DOUBTED
        for at in range(word_bounds[row], word_bounds[row + 1]):
            if count == most:
                statuses[at] &= ~(UNSPELLED | LACKING)
            elif statuses[at] & (UNSPELLED | LACKING):
                keys[2 * count] = words[at].key | np.uint64(exact)
                keys[2 * count + 1] = words[at].key & STEM_MASK
                places[count], rows[count], count = at, row, count + 1
    return places[:count], rows[:count], keys[: 2 * count]


@lean_kernel
def resolve_doubts(places: Integers, rows: Integers, holders: Integers, statuses: Array) -> int:
    """Clear the doubts about what documents hold, and keep the rows of the words they lack."""
    count = 0
    for number, at in enumerate(places):
        cleared = UNSPELLED * (holders[2 * number] > 0) | LACKING * (holders[2 * number + 1] > 0)
        statuses[at] &= ~cleared
        rows[count] = rows[number]
        count += statuses[at] & LACKING > 0
    return count


@lean_kernel
def _mark(words: Array, statuses: Array) -> int:
    """Set CARRYING, JOINED and KEYWORD in one query, and return its number of function words."""
    contents = functions = 0
    for at in range(len(words)):
        contents += words[at].flags & (CONTENT | NAME) == CONTENT or statuses[at] & REPLACED > 0
        functions += words[at].flags & FUNCTION > 0
    name_start: Any
    name_start, size = len(words) * MAX_PARTS, 0.0
    for at in range(len(words) - 1, -1, -1):
        word, before = words[at], words[max(at - 1, 0)]
        follows_syllable = before.flags & word.flags & UNSPACED > 0 and before.end == word.start
        if word.first > name_start or follows_syllable or not contents:
            statuses[at] |= JOINED
        if not word.flags & HYPHENATED:
            name_start = min(name_start, np.int64(word.first))
        if word.flags & (CONTENT | NAME | PART) == CONTENT:
            size += (
                _SYLLABLE_SIZE if word.flags & UNSPACED else 0.0 if statuses[at] & JOINED else 1.0
            )
        is_particle = at > 0 and (before.tag == VERB or at == len(words) - 1)
        carries = word.flags & (CONTENT | DECISIVE) or (word.flags & PARTICLE and is_particle)
        if word.flags & FUNCTION and (carries or not contents):
            statuses[at] |= CARRYING
    for at in range(len(words) if size <= MAX_KEYWORDS and len(words) <= _MAX_SPANS else 0):
        statuses[at] |= KEYWORD
    return functions


@lean_kernel
def _share(words: Array, statuses: Array, one: int, other: int, is_function: bool) -> float:
    """How much of a word a term counts for, given the one or two words that it came from."""
    flags, status = words[one].flags | words[other].flags, statuses[one] | statuses[other]
    carrying = 0.0 if not status & CARRYING else 1.0 if status & KEYWORD else DESCRIPTIVE_SHARE
    share = HYPHENATED_SHARE if flags & HYPHENATED else NAME_SHARE if flags & NAME else 1.0
    if status & REPLACED:
        return 0.0
    if one == other:
        return carrying if is_function else PART_SHARE if flags & PART else share
    if statuses[other] & JOINED:
        joined = SYLLABLE_PAIR_SHARE if flags & UNSPACED else JOINED_PAIR_SHARE
        is_light = flags & UNSPACED and not (flags & CONTENT or status & (CARRYING | QUOTED))
        return 0.0 if flags & NAME or is_light else joined
    if flags & PART:
        return 0.0
    if words[one].flags & words[other].flags & CONTENT or status & QUOTED:
        return share
    return share * max(carrying, LIGHT_PAIR_SHARE if flags & CONTENT else 0.0)


@kernel
def weigh_words(
    word_bounds: Integers,
    words: Array,
    statuses: Array,
    bounds: Integers,
    keys: Keys,
    counts: Array,
    origins: Array,
    exact: int,
) -> tuple[Integers, Keys, Floats]:
    """The bounds, keys and frequencies of the queries, from what `count_words` gave for them."""
    new_bounds, room = np.empty(len(bounds), np.int64), len(keys) + len(bounds)
    kept, frequencies = np.empty(room, np.uint64), np.empty(room)
    end = new_bounds[0] = 0
    for row in range(len(bounds) - 1):
        first, last = word_bounds[row], word_bounds[row + 1]
        functions, homograph = _mark(words[first:last], statuses[first:last]), np.uint64(0)
        for entry in range(bounds[row], bounds[row + 1]):
            one, other = origins[entry, 0], origins[entry, 1]
            is_function = exact > 0 and keys[entry] & DIMENSION_MASK == exact + 1
            share = _share(words, statuses, one, other, is_function)
            kept[end], frequencies[end] = keys[entry], share * counts[entry]
            end += share > 0
            word = words[one]
            if is_function and word.flags & HOMOGRAPH and word.end - word.start > 1:
                homograph = word.key & STEM_MASK
        if homograph and functions == 1 and statuses[first] & KEYWORD:
            is_new = True
            for entry in range(new_bounds[row], end):
                is_new &= kept[entry] != homograph
            kept[end], frequencies[end] = homograph, HOMOGRAPH_SHARE
            end += is_new
        new_bounds[row + 1] = end
    return new_bounds, kept[:end], frequencies[:end]


@kernel
def want_words(
    word_bounds: Integers, words: Array, statuses: Array, exact: int
) -> tuple[Integers, Keys, Integers, Array]:
    """The bounds, keys, groups and kinds of the queries' Constraints.

    Each keyword that the index has is WANTED, itself or within a name. Its spelling is PREFERRED,
    or that of the longest name around it, and so are joined pairs and carrying function words.
    """
    bounds, room = np.empty(len(word_bounds), np.int64), 9 * len(words)
    keys, groups, kinds = (
        np.empty(room, np.uint64),
        np.empty(room, np.int64),
        np.empty(room, np.uint8),
    )
    end = bounds[0] = 0
    for row in range(len(word_bounds) - 1):
        first, last = word_bounds[row], word_bounds[row + 1]
        if first < last and not (exact and statuses[first] & KEYWORD):
            first = last
        for at in range(first, last):
            word = words[at]
            is_smallest = at == first or words[at - 1].last < word.first
            # Every hit of a single word has it.
            if not (is_smallest and word.flags & CONTENT) or last - first == 1:
                continue
            outer = at
            while outer < last and words[outer].last <= word.first + MAX_PARTS:
                if words[outer].first <= word.first and words[outer].flags & CONTENT:
                    keys[end], groups[end], kinds[end] = words[outer].key & STEM_MASK, at, WANTED
                    end += not statuses[outer] & (LACKING | REPLACED)
                outer += 1
        covered = last * MAX_PARTS + 1
        for at in range(last - 1, first - 1, -1):
            word, status = words[at], statuses[at]
            stem = word.key & STEM_MASK
            if word.last >= covered or word.flags & PART or status & REPLACED:
                continue
            before = at - 1
            while before >= first and (
                words[before].last >= word.first or words[before].flags & (PART | NAME)
            ):
                before -= 1
            if status & JOINED and before >= first and not word.flags & NAME:
                pair = phrase_stem(words[before].key & STEM_MASK, stem) | np.uint64(exact + 2)
                keys[end], groups[end], kinds[end] = pair, 2 * last + at, PREFERRED
                end += not (status | statuses[before]) & (LACKING | REPLACED)
            if word.flags & CONTENT and not status & LACKING:
                keys[end] = stem if status & UNSPELLED else word.key | np.uint64(exact)
                covered = np.int64(word.first)
            elif status & CARRYING:
                keys[end] = stem | np.uint64(exact + 1)
            elif word.flags & HOMOGRAPH and at == first and word.end - word.start > 1:
                keys[end] = stem  # As in "May invoice" or "us visa".
            else:
                continue
            groups[end], kinds[end], end = last + at, PREFERRED, end + 1
        bounds[row + 1] = end
    return bounds, keys[:end], groups[:end], kinds[:end]


@kernel
def bonuses_of(
    bounds: Integers, boosts: Floats, sizes: Floats, dense_share: float, share: float
) -> Floats:
    """At a `share` of 1, more than any document can score without them, so the tiers never mix."""
    bonuses = np.empty((len(sizes), 2))
    for row in range(len(sizes)):
        most = 0.0
        for entry in range(bounds[row], bounds[row + 1]):
            most += (K1 + 1) * boosts[entry]
        bonuses[row, 0] = bonuses[row, 1] = share * (most + dense_share * np.sqrt(sizes[row]))
    return bonuses

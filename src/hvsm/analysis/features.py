"""The built-in tagger's features, shared by tagging and training.

Most depend on one spelling alone, so their scores are summed once per type, for each of the five
places that the type can have in the window. Only four look at a pair. None sees letter case, so
a text gives the same terms in capitals, at no measured cost in accuracy.
"""

from typing import Any

import numpy as np

from hvsm.analysis import tagged
from hvsm.analysis.tokenizer import (
    DIGIT,
    EMOJI,
    JOINING_HYPHEN,
    LETTER,
    MARK,
    SYLLABLE,
    kind_at,
)
from hvsm.arrays import Array, Keys
from hvsm.compiled import kernel
from hvsm.space.terms import HASH_SEED, absorb, scramble

WINDOW = 5
TAGS = 16
TYPE_FEATURES = 10
PAIR_ROWS = 1 << 17
UNDECIDED = 255
_FIRST_NON_LATIN = 0x370


@kernel
def describe_types(lines: int, raw: Array, folded: Array, kinds: Array) -> tuple[Keys, Array]:
    """Each line's feature keys, the word's own first, and its class where spelling decides it."""
    features, fixed = np.empty((lines, TYPE_FEATURES), np.uint64), np.empty(lines, np.uint8)
    raw_at, at = 0, 0
    for line in range(lines):
        shape, last = absorb(HASH_SEED, 0), -1
        first, kind = raw[raw_at], kind_at(raw, raw_at, len(raw), kinds)
        while raw[raw_at] != 10:
            letter = kind_at(raw, raw_at, len(raw), kinds)
            if letter != last and letter != MARK:
                shape, last = absorb(shape, letter), letter
            raw_at += 1
        start = at
        while folded[at] != 10:
            at += 1
        # Salt 1 marks the whole word, 2 to 6 its endings, and 7 and 8 its beginnings.
        for salt in range(1, 9):
            left = max(start, at - salt + 1) if 2 <= salt <= 6 else start
            right = min(at, start + 2 * (salt - 6)) if salt > 6 else at
            state = absorb(HASH_SEED, salt)
            for position in range(left, right):
                state = absorb(state, folded[position])
            features[line, salt if salt > 1 else 0] = scramble(state)
        features[line, 1] = scramble(shape)
        features[line, 9] = scramble(features[line, 1] + features[line, 3])
        is_contraction = at - start > 1 and folded[start] == 39
        if kind == SYLLABLE or (kind == LETTER and folded[start] >= _FIRST_NON_LATIN):
            fixed[line] = tagged.NOUN
        elif kind in (LETTER, DIGIT) or is_contraction:
            fixed[line] = UNDECIDED
        elif kind == EMOJI:
            fixed[line] = tagged.OTHER
        else:
            fixed[line] = tagged.HYPHEN if first == JOINING_HYPHEN else tagged.PUNCTUATION
        raw_at, at = raw_at + 1, at + 1
    return features, fixed


@kernel
def _pair_row(first: Any, second: Any) -> Any:
    return ((first + second) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(47)


@kernel
def pair_rows(before: Any, word: Any, after: Any, last_tag: Any) -> tuple[Any, Any, Any]:
    """The rows for this word with the word before, the word after, and the tag before."""
    return (
        _pair_row(before >> np.uint64(1), word),
        _pair_row(after >> np.uint64(2), word),
        _pair_row(np.uint64(last_tag), word),
    )

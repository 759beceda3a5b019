"""Texts as shingles: the hashes of every three words in a row."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hvsm.analysis.builtin import WEIGHTS_PATH
from hvsm.analysis.folding import fold
from hvsm.analysis.tokenizer import DIGIT, EMOJI, MARK, SYLLABLE, kind_at
from hvsm.arrays import Array, Integers, Keys, bounds_of
from hvsm.bundle import Bundle
from hvsm.compiled import kernel
from hvsm.space.terms import HASH_SEED, absorb, code_points, scramble


def shingles_of(texts: Sequence[str]) -> tuple[Integers, Keys]:
    """Text i has `hashes[bounds[i]:bounds[i + 1]]`, with repeats. One or two words make one."""
    folded = list(map(fold, texts))
    characters = code_points("".join(folded))
    bounds, hashes = np.zeros(len(texts) + 1, np.int64), np.empty(len(characters), np.uint64)
    _shingle(characters, bounds_of(list(map(len, folded))), _character_kinds(), bounds, hashes)
    return bounds, hashes[: bounds[-1]].copy()


@cache
def _character_kinds() -> Array:
    return Bundle.open(WEIGHTS_PATH)["kinds"]


@kernel
def _shingle(text: Array, spans: Integers, kinds: Array, bounds: Integers, hashes: Keys) -> None:
    """A word is a run of letters and digits, or one character of a script without spaces."""
    count = 0
    for row in range(len(spans) - 1):
        at, end, words = spans[row], spans[row + 1], 0
        last = pair = triple = np.uint64(0)
        while at < end:
            kind, word = kind_at(text, at, end, kinds), absorb(HASH_SEED, text[at])
            at += 1
            if kind > DIGIT and kind != SYLLABLE and kind != EMOJI:
                continue
            while kind <= DIGIT and kind_at(text, at, end, kinds) <= MARK:
                word, at = absorb(word, text[at]), at + 1
            triple, pair, last = scramble(pair + word), scramble(last + word), scramble(word)
            words += 1
            if words >= 3:
                hashes[count], count = triple, count + 1
        if 0 < words < 3:
            hashes[count], count = triple, count + 1
        bounds[row + 1] = count

"""A set of word vectors as an analysis sees it: one entry for each stem, or run of stems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hvsm.arrays import Array, Keys, bounds_of
from hvsm.space.terms import TermSet, phrase_stem

# Vectors have length 1 and are kept as int16 multiples of 1 / UNIT.
UNIT = 32767
MAX_WIDTH = 4096  # Elasticsearch's limit; it holds for both stores.
MAX_PHRASE_WORDS = 4
COMMON_ENTRIES = 200_000


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """Entry i has the key `stems.keys[i]` and the vector `matrix[i]`.

    `common` lists the entries that may be offered as keywords, most frequent first.
    """

    stems: TermSet
    matrix: Array
    common: Array
    _letters: Array
    _bounds: Array

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Vocabulary":
        stems = TermSet(arrays["keys"], arrays["buckets"])
        return cls(stems, arrays["matrix"], arrays["common"], arrays["letters"], arrays["bounds"])

    def word(self, entry: int) -> str:
        return self._letters[self._bounds[entry] : self._bounds[entry + 1]].tobytes().decode()

    def cover(self, phrases: Keys) -> Array:
        """The fewest entries that spell each phrase; a word that none can cover is left out.

        A phrase is a row of stems, padded with 0. An entry stands in its last word's column, and
        all other columns hold -1. Of equal covers, the one whose last entry is longest wins.
        """
        count, length = phrases.shape
        costs = np.zeros((length + 1, count), np.int16)
        covers = np.full((length + 1, count, length), -1, np.int32)
        for end in range(1, length + 1):
            # Leaving a word out costs more than any number of entries.
            costs[end], covers[end] = costs[end - 1] + length + 1, covers[end - 1]
            for start in reversed(range(end)):
                entries = self.stems.find(entry_keys(phrases[:, start:end]))
                better = (entries < len(self.stems)) & (costs[start] + 1 <= costs[end])
                better &= phrases[:, end - 1] != 0
                costs[end, better] = costs[start, better] + 1
                covers[end, better] = covers[start, better]
                covers[end, better, end - 1] = entries[better]
        best: Array = covers[length]
        return best


def entry_keys(phrases: Keys) -> Keys:
    """One key for each row of stems, padded with 0. A single word keeps its stem's key."""
    keys = phrases[:, 0].copy()
    for column in phrases.T[1:]:
        keys[column != 0] = phrase_stem(keys[column != 0], column[column != 0])
    return keys


def quantised(vectors: Array) -> Array:
    """Each row at length UNIT, or 0."""
    vectors = vectors.astype(np.float64)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units: Array = np.rint(vectors * (UNIT / np.where(lengths > 0, lengths, 1))).astype(np.int16)
    return units


def pack(
    words: Sequence[str], keys: Keys, matrix: Array, common_entries: int = COMMON_ENTRIES
) -> dict[str, Array]:
    """The arrays of a Vocabulary, from quantised vectors in order of frequency.

    A key of 0 leaves its word out. Of words with one key, the most frequent stands for all.
    """
    usable = np.flatnonzero((keys != 0) & matrix.any(axis=1))
    distinct, first = np.unique(keys[usable], return_index=True)
    ranks = usable[first]
    kept = [words[rank] for rank in ranks.tolist()]
    common = np.flatnonzero(
        np.fromiter(map(_is_readable, kept), bool, len(kept)) & (ranks < common_entries)
    )
    encoded = [word.encode() for word in kept]
    return {
        "keys": distinct,
        "buckets": TermSet.of_sorted(distinct).buckets,
        "matrix": matrix[ranks],
        "common": common[np.argsort(ranks[common])].astype(np.int32),
        "letters": np.frombuffer(b"".join(encoded), np.uint8),
        "bounds": bounds_of(list(map(len, encoded))),
    }


def _is_readable(word: str) -> bool:
    # Identifiers admit the combining marks of Indic scripts, which isalpha does not.
    return word.isidentifier() and "_" not in word and (len(word) > 1 or not word.isascii())

"""A term is a 64-bit key: a hash of its stem, with its dimension in the low six bits.

Keys need no shared vocabulary, so threads, segments and machines agree on them by construction.
The hash functions are part of the index format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Keys
from hvsm.compiled import kernel

MAX_DIMENSIONS = 64
DIMENSION_MASK = np.uint64(MAX_DIMENSIONS - 1)
STEM_MASK = ~DIMENSION_MASK
HASH_SEED = np.uint64(0xCBF29CE484222325)
_LINE_END = 10


@kernel
def absorb(state: Any, value: Any) -> Any:
    """One step of FNV-1a."""
    return (state ^ np.uint64(value)) * np.uint64(0x100000001B3)


@kernel
def scramble(state: Any) -> Any:
    """SplitMix64's finaliser: spreads a hash evenly over all 64 bits."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel
def phrase_stem(first: Any, second: Any) -> Any:
    return scramble(first * np.uint64(0x9E3779B97F4A7C15) + (second >> np.uint64(6))) & STEM_MASK


@kernel
def _hash_lines(characters: Array, hashes: Keys) -> None:
    line, state = 0, HASH_SEED
    for character in characters:
        if character == _LINE_END:
            hashes[line] = np.uint64(0) if state == HASH_SEED else scramble(state) & STEM_MASK
            line, state = line + 1, HASH_SEED
        else:
            state = absorb(state, character)


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)


def stem_keys(stems: Sequence[str]) -> Keys:
    """The key of each stem in dimension 0, and 0 for an empty one. Stems hold no line break."""
    keys = np.empty(len(stems), np.uint64)
    if stems:
        lines = "\n".join(stems) + "\n"
        if lines.count("\n") != len(stems):
            raise ValueError("A stem holds a line break.")
        _hash_lines(code_points(lines), keys)
    return keys


def dimension_of(keys: Keys) -> Array:
    return (keys & DIMENSION_MASK).view(np.int64)


@kernel
def bucket_of(key: Any, bucket_count: int) -> Any:
    return ((key >> np.uint64(32)) * np.uint64(bucket_count)) >> np.uint64(32)


@kernel
def position_of(key: Any, keys: Keys, buckets: Array) -> Any:
    bucket = bucket_of(key, len(buckets) - 1)
    for position in range(np.uint64(buckets[bucket]), np.uint64(buckets[bucket + np.uint64(1)])):
        if keys[position] == key:
            return position
    return np.uint64(len(keys))


@kernel
def _find(wanted: Keys, keys: Keys, buckets: Array, positions: Array) -> None:
    for entry in range(len(wanted)):
        positions[entry] = position_of(wanted[entry], keys, buckets)


@kernel
def _fill_buckets(keys: Keys, buckets: Array) -> None:
    for key in keys:
        buckets[bucket_of(key, len(buckets) - 1) + np.uint64(1)] += 1
    for bucket in range(1, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]


@dataclass(frozen=True, slots=True)
class TermSet:
    """Sorted distinct keys. Keys are spread evenly, so their high bits say where to look."""

    keys: Keys
    buckets: Array

    @classmethod
    def of(cls, keys: Keys) -> "TermSet":
        """The set of keys given in any order, with repeats."""
        ordered = np.sort(keys)
        first = np.ones(len(ordered), bool)
        np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
        return cls.of_sorted(ordered[first])

    @classmethod
    def of_sorted(cls, keys: Keys) -> "TermSet":
        buckets = np.zeros(len(keys) + 2, np.uint32)
        if len(keys):
            _fill_buckets(keys, buckets)
        return cls(keys, buckets)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, wanted: Keys) -> Array:
        """The position of each key, or `len(self)` where it is absent."""
        positions = np.empty(len(wanted), np.uint32)
        _find(wanted, self.keys, self.buckets, positions)
        return positions

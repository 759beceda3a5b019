"""A term is a 64-bit key.

    a hash of the stem, 45 bits | 3 bits that are 0 | variant, 10 bits | dimension, 6 bits

The variant tells the spellings of a stem apart in the dimension `exact`, and is 0 elsewhere.
Keys need no shared vocabulary, so threads, segments and machines agree on them by construction.
The hash functions are part of the index format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hvsm.arrays import Array, Keys
from hvsm.compiled import kernel, lean_kernel

MAX_DIMENSIONS = 64
DIMENSION_MASK = np.uint64(MAX_DIMENSIONS - 1)
VARIANT_SHIFT = np.uint64(6)
VARIANTS = 1023  # They are numbered from 1.
VARIANT_MASK = np.uint64(VARIANTS) << VARIANT_SHIFT
STEM_MASK = ~np.uint64((1 << 19) - 1)
HASH_SEED = np.uint64(0xCBF29CE484222325)
_LINE_END = 10
_FREE = ~np.uint64(0)
_CACHED_SLOTS = 1 << 17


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
def variant_of(spelling: Any) -> Any:
    """The variant's bits, in place, from the key that `stem_keys` gives for the spelling."""
    return ((spelling >> np.uint64(32)) % np.uint64(VARIANTS) + np.uint64(1)) << VARIANT_SHIFT


@lean_kernel
def _hash_lines(characters: Array, hashes: Keys) -> None:
    line, state = 0, HASH_SEED
    for character in characters:
        if character == _LINE_END:
            hashes[line] = np.uint64(0) if state == HASH_SEED else scramble(state) & STEM_MASK
            line, state = line + 1, HASH_SEED
        else:
            state = absorb(state, character)


def code_points(text: str) -> Array:
    return np.ndarray(len(text), np.uint32, np.array(text))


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


@lean_kernel
def position_of(key: Any, keys: Keys, buckets: Array) -> Any:
    bucket = bucket_of(key, len(buckets) - 1)
    for position in range(np.uint64(buckets[bucket]), np.uint64(buckets[bucket + np.uint64(1)])):
        if keys[position] == key:
            return position
    return np.uint64(len(keys))


@lean_kernel
def _find(wanted: Keys, keys: Keys, buckets: Array, positions: Array) -> None:
    for entry in range(len(wanted)):
        positions[entry] = position_of(wanted[entry], keys, buckets)


@lean_kernel
def _fill_buckets(keys: Keys, buckets: Array) -> None:
    for key in keys:
        buckets[bucket_of(key, len(buckets) - 1) + np.uint64(1)] += 1
    for bucket in range(1, len(buckets)):
        buckets[bucket] += buckets[bucket - 1]


@lean_kernel
def _number(keys: Keys, slots: Keys, room: int, scratch: Array, positions: Array) -> int:
    """Leave the distinct keys sorted at the start of `slots`; -1 if they crowd it.

    A table addressed by the high bits is nearly sorted, so an insertion sort finishes it.
    """
    size, one = 0, np.uint64(1)
    patience = 4 * len(keys) if room < len(keys) else 2**62
    for entry in range(len(keys)):
        key = keys[entry]
        slot = bucket_of(key, room)
        while slots[slot] != key:
            if slots[slot] == _FREE:
                slots[slot] = key
                size += 1
                if 3 * size > 2 * room or slot + one == len(slots) or patience < 0:
                    return -1
            else:
                slot, patience = slot + one, patience - 1
        positions[entry] = slot
    origins, ranks, end = scratch[0], scratch[1], np.uint64(0)
    for slot in range(np.uint64(len(slots))):
        slots[end], origins[end] = slots[slot], slot
        end += np.uint64(slots[end] != _FREE)
    for last in range(one, end):
        key, origin, at = slots[last], origins[last], np.uint64(last)
        while at > 0 and slots[at - one] > key:
            slots[at], origins[at] = slots[at - one], origins[at - one]
            at -= one
        slots[at], origins[at] = key, origin
    for rank in range(end):
        ranks[origins[rank]] = rank
    for entry in range(len(keys)):
        positions[entry] = ranks[positions[entry]]
    return size


@dataclass(frozen=True, slots=True)
class TermSet:
    """Sorted distinct keys. Keys are spread evenly, so their high bits say where to look."""

    keys: Keys
    buckets: Array

    @classmethod
    def of(cls, keys: Keys) -> "TermSet":
        """The set of keys given in any order, with repeats."""
        return cls.numbering(keys)[0]

    @classmethod
    def numbering(cls, keys: Keys) -> "tuple[TermSet, Array]":
        """The set of the keys, and the position of each in it."""
        positions, size = np.empty(len(keys), np.uint32), -1
        # Keys mostly repeat, and a small table is the faster one.
        room = len(keys) // 3 if len(keys) > _CACHED_SLOTS else 2 * len(keys) + 1
        while size < 0:
            slots = np.full(room + len(keys) // 64 + 64, _FREE)
            scratch = np.empty((2, len(slots)), np.uint32)
            size = _number(keys, slots, room, scratch, positions) if len(keys) else 0
            room = max(2 * len(keys), 2 * room)
        return cls.of_sorted(slots[:size].copy()), positions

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

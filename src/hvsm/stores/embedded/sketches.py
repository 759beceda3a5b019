"""Vectors at a bit a number, which pick the rows of a large segment that are worth comparing.

A vector of length 1 is its segment's centre plus a residual, and a sketch keeps the residual's
signs. The share of signs in which two residuals differ estimates the angle between them, over π
(Charikar, 2002).
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.compiled import array_at, kernel
from hvsm.space.dense import unit_vectors
from hvsm.stores.embedded.lists import is_set
from hvsm.stores.embedded.views import SKETCH, View

# How many rows of a segment are compared exactly. It does not depend on k, so pages agree.
SHORTLIST = 4096
_ROWS_AT_ONCE = 1024
_BINS = 1024


def sketch(vectors: Array) -> dict[str, Array]:
    """The arrays that a segment keeps beside its int8 [dense dimension, row, width] vectors.

    `residuals` holds each one's length, its product with the centre, and the int8 vector's length.
    """
    dimensions, rows, width = vectors.shape
    if rows <= 2 * SHORTLIST:
        return {}
    centres = unit_vectors(vectors[:, :: 1 + rows // _ROWS_AT_ONCE]).mean(axis=1)
    signs = np.zeros((dimensions, rows, 8 * -(-width // 64)), np.uint8)
    residuals = np.empty((dimensions, 3, rows), np.float32)
    for first in range(0, rows, _ROWS_AT_ONCE):
        span = slice(first, first + _ROWS_AT_ONCE)
        own = unit_vectors(vectors[:, span]) - centres[:, None]
        signs[:, span, : -(-width // 8)] = np.packbits(own > 0, axis=2, bitorder="little")
        residuals[:, 0, span] = np.sqrt(np.einsum("drw,drw->dr", own, own))
        residuals[:, 1, span] = np.einsum("drw,dw->dr", own, centres)
        residuals[:, 2, span] = np.linalg.norm(vectors[:, span].astype(np.float32), axis=2)
    return dict(zip(SKETCH, (signs.view(np.uint64), residuals, centres), strict=True))


@kernel
def _ones(word: Any) -> Any:
    """How many bits are set. The compiler makes this one instruction."""
    word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (word * np.uint64(0x0101010101010101)) >> np.uint64(56)


@kernel
def _add_estimates(
    view: View, sketched: Integers, dimension: int, vector: Array, estimates: Array
) -> None:
    dimensions, rows, width = view.vectors.shape
    words = (width + 63) // 64
    signs = array_at(sketched[0], (dimensions, rows, words), np.uint64)
    residuals = array_at(sketched[1], (dimensions, 3, rows), np.float32)
    centres = array_at(sketched[2], (dimensions, width), np.float32)
    square, shared, rest = 0.0, 0.0, 0.0
    for axis in range(width):
        square += vector[axis] * vector[axis]
        shared += vector[axis] * centres[dimension, axis]
    if not square:
        return
    length, ours, by_angle = np.sqrt(square), np.zeros(words, np.uint64), np.empty(width + 1)
    for axis in range(width):
        residual = vector[axis] - length * centres[dimension, axis]
        ours[axis // 64] |= np.uint64(residual > 0) << np.uint64(axis % 64)
        rest += residual * residual
    for differing in range(width + 1):
        by_angle[differing] = np.sqrt(rest) * np.cos(np.pi * differing / width)
    for row in range(np.uint64(rows)):
        apart = np.uint64(0)
        for word in range(np.uint64(words)):
            apart += _ones(ours[word] ^ signs[dimension, row, word])
        product = shared + length * residuals[dimension, 1, row]
        product += residuals[dimension, 0, row] * by_angle[apart]
        estimates[row] += view.factors[dimension, row] * residuals[dimension, 2, row] * product


@kernel
def shortlist(
    view: View, sketched: Integers, dense: Array, query: int, allowed: Array, sums: Array,
    favoured: Array,
) -> Array:  # fmt: skip
    """A bitset of the allowed rows whose words and estimated vectors score best together.

    The `favoured` rows, which meet the query's constraints, are always among them.
    """
    if not sketched[0]:
        return allowed
    rows = np.uint64(len(view.ties))
    estimates, chosen = np.zeros(len(view.ties), np.float32), np.zeros(len(allowed), np.uint64)
    for dimension in range(len(view.vectors)):
        _add_estimates(view, sketched, dimension, dense[dimension, query], estimates)
    best = np.float32(1e-30)
    for row in range(rows):
        estimate = (sums[row] + max(estimates[row], np.float32(0))) * view.scales[row]
        estimates[row] = estimate * np.float32(is_set(allowed, row))
        best = max(best, estimates[row])
    sizes, scale = np.zeros(_BINS + 1, np.int32), np.float32(_BINS) / best
    for row in range(rows):
        sizes[np.uint32(estimates[row] * scale)] += 1
    least, taken = _BINS, sizes[_BINS]
    while least and taken < SHORTLIST:
        least -= 1
        taken += sizes[least]
    for row in range(rows):
        is_chosen = np.uint64(estimates[row] * scale >= least) & is_set(allowed, row)
        chosen[row >> np.uint64(6)] |= is_chosen << (row & np.uint64(63))
    for own in favoured:
        chosen[own >> 6] |= np.uint64(1) << np.uint64(own & 63)
    return chosen

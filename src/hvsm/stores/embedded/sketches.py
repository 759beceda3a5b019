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
from hvsm.stores.embedded.vectors import add_dense, ones
from hvsm.stores.embedded.views import LEAST_SHORTLIST, SKETCH, View

_ROWS_AT_ONCE = 1024
_BINS, _SAMPLED_RUN, _SAMPLED_ONE_IN = 1024, 37, 8


def sketch(vectors: Array) -> dict[str, Array]:
    """The arrays that a segment keeps beside its int8 [dense dimension, row, width] vectors.

    `residuals` holds each one's length, its product with the centre, and the int8 vector's length.
    """
    dimensions, rows, width = vectors.shape
    if rows <= 2 * LEAST_SHORTLIST:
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
    by_word = np.ascontiguousarray(signs.view(np.uint64).transpose(0, 2, 1))
    return dict(zip(SKETCH, (by_word, residuals, centres), strict=True))


@kernel
def _add_estimates(
    view: View, sketched: Integers, dimension: int, vector: Array, estimates: Array
) -> None:
    dimensions, rows, width = view.vectors.shape
    words = (width + 63) // 64
    signs = array_at(sketched[0], (dimensions, words, rows), np.uint64)
    residuals = array_at(sketched[1], (dimensions, 3, rows), np.float32)
    centres = array_at(sketched[2], (dimensions, width), np.float32)
    square, shared, rest = 0.0, 0.0, 0.0
    for axis in range(width):
        square += vector[axis] * vector[axis]
        shared += vector[axis] * centres[dimension, axis]
    if not square:
        return
    length, apart = np.float32(np.sqrt(square)), np.zeros(rows, np.uint64)
    for word in range(words):
        ours = np.uint64(0)
        for axis in range(64 * word, min(64 * word + 64, width)):
            residual = vector[axis] - length * centres[dimension, axis]
            ours |= np.uint64(residual > 0) << np.uint64(axis % 64)
            rest += residual * residual
        for row in range(np.uint64(rows)):
            apart[row] += ones(ours ^ signs[dimension, word, row])
    step, size, common = np.float32(2 / width), np.float32(np.sqrt(rest)), np.float32(shared)
    factors, own = view.factors[dimension], residuals[dimension]
    for row in range(np.uint64(rows)):
        agreement = np.float32(1) - step * np.float32(np.int32(apart[row]))
        # Close to the sine of agreement · π / 2, which is the angle's cosine.
        cosine = agreement * (np.float32(1.5) - np.float32(0.5) * agreement * agreement)
        product = common + length * own[1, row] + size * own[0, row] * cosine
        estimates[row] += factors[row] * own[2, row] * max(product, np.float32(0))


@kernel
def _threshold(estimates: Array, allowed: Array, wanted: int) -> Any:
    """About the `wanted`-th best estimate of the allowed rows, from a sample of them."""
    sample, size, best = np.empty(len(estimates), np.float32), 0, np.float32(1e-30)
    for first in range(0, len(estimates), _SAMPLED_RUN * _SAMPLED_ONE_IN):
        for row in range(first, min(first + _SAMPLED_RUN, len(estimates))):
            sample[size] = max(estimates[row], np.float32(0)) * np.float32(is_set(allowed, row))
            size, best = size + 1, max(best, sample[size])
    sizes, least, taken = np.zeros(_BINS + 1, np.int32), _BINS + 1, 0
    for place in range(size):
        sizes[np.uint32(sample[place] / best * _BINS)] += 1
    while least and taken * _SAMPLED_ONE_IN < wanted:
        least -= 1
        taken += sizes[least]
    return np.float32(best * least / _BINS)


@kernel
def add_likely_dense(
    view: View, sketched: Integers, dense: Array, query: int, allowed: Array, sums: Array,
    favoured: Array,
) -> None:  # fmt: skip
    """`add_dense` for the allowed rows whose words and estimated vectors score best together.

    `sketched` has the addresses of the sketch, and about how many rows to choose.
    The `favoured` rows, which meet the query's constraints, are among them. Other sums become 0.
    """
    if not sketched[0]:
        add_dense(view, dense, query, allowed, sums)
        return
    rows, scales = np.uint64(len(view.ties)), view.scales
    estimates, chosen = np.zeros(len(allowed) * 64, np.float32), allowed.copy()
    for dimension in range(len(view.vectors)):
        _add_estimates(view, sketched, dimension, dense[dimension, query], estimates)
    for row in range(rows):
        estimates[row] = (sums[row] + estimates[row]) * scales[row]
    least = _threshold(estimates, allowed, sketched[3])
    for row in favoured:
        estimates[row] = least
    for row in range(rows):
        sums[row] = sums[row] if estimates[row] >= least else np.float32(0)
    for word in range(np.uint64(len(chosen))):
        bits = np.uint64(0)
        for bit in range(np.uint64(64)):
            bits |= np.uint64(estimates[word * np.uint64(64) + bit] >= least) << bit
        chosen[word] &= bits
    add_dense(view, dense, query, chosen, sums)

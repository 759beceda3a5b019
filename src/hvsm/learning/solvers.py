"""Dual coordinate descent for the squared hinge loss, each label against the rest.

All labels share each pass over the documents, which is several times faster than one at a time.
"""

from typing import Any

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.classification.svm import Rows
from hvsm.compiled import kernel, summing_kernel

BIAS = 0.3  # A constant feature stands in for the bias.
LANES = 32
_MAX_PASSES = 60
_TOLERANCE = 0.02


@kernel
def _change(margin: float, dual: float, sign: float, slack: float) -> Any:
    """The best change to a signed dual coefficient, for a document of length 1."""
    wanted = dual + (sign - margin - dual * slack) / (1 + BIAS * BIAS + slack)
    return np.float32(sign * max(sign * wanted, 0.0) - dual)


@summing_kernel
def _linear_pass(
    order: Integers,
    bounds: Integers,
    columns: Array,
    values: Array,
    dense: Array,
    by_label: Array,
    signs: Array,
    slack: float,
    duals: Array,
    weights: Array,
    bias: Array,
) -> float:
    """`weights` is [term, lane], and `by_label` is [label, axis]."""
    lanes, axes = np.uint64(len(bias)), np.uint64(dense.shape[1])
    changes, moved = np.empty(lanes, np.float32), 0.0
    for row in order:
        for lane in range(lanes):
            changes[lane] = bias[lane]
        for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
            column, value = columns[entry], values[entry]
            for lane in range(lanes):
                changes[lane] += value * weights[column, lane]
        for label in range(len(by_label) if axes else 0):
            product = np.float32(0)
            for axis in range(axes):
                product += by_label[label, axis] * dense[row, axis]
            changes[label] += product
        before = moved
        for lane in range(lanes):
            changes[lane] = _change(changes[lane], duals[row, lane], signs[row, lane], slack)
            duals[row, lane] += changes[lane]
            bias[lane] += BIAS * BIAS * changes[lane]
            moved += abs(changes[lane])
        if moved > before:
            for entry in range(np.uint64(bounds[row]), np.uint64(bounds[row + 1])):
                column, value = columns[entry], values[entry]
                for lane in range(lanes):
                    weights[column, lane] += value * changes[lane]
            for label in range(len(by_label)):
                change = changes[label]
                for axis in range(axes if change else np.uint64(0)):
                    by_label[label, axis] += change * dense[row, axis]
    return moved


@kernel
def _kernel_pass(
    order: Integers,
    gram: Array,
    signs: Array,
    slack: float,
    duals: Array,
    margins: Array,
    bias: Array,
) -> float:
    moved = 0.0
    for row in order:
        for lane in range(len(bias)):
            margin = margins[lane, row] + bias[lane]
            change = _change(margin, duals[row, lane], signs[row, lane], slack)
            if change:
                duals[row, lane] += change
                bias[lane] += BIAS * BIAS * change
                moved += abs(change)
                for other in range(np.uint64(len(gram))):
                    margins[lane, other] += change * gram[row, other]
    return moved


def _descend(
    one_pass: Any, data: tuple[Array, ...], signs: Array, cost: float, state: Array
) -> Any:
    """Passes in a seeded order, until the duals move little."""
    duals, bias = np.zeros_like(signs), np.zeros(signs.shape[1], np.float32)
    random = np.random.default_rng(0)
    for _ in range(_MAX_PASSES):
        moved = one_pass(
            random.permutation(len(signs)), *data, signs, 0.5 / cost, duals, state, bias
        )
        if moved <= _TOLERANCE * np.abs(duals).sum():
            break
    return duals, bias


def solve_linear(
    rows: Rows, dense: Array, terms: int, truth: Array, cost: float
) -> tuple[Array, Array, Array]:
    """The weights [term, label] and [axis, label], and the biases, for up to LANES labels."""
    labels = truth.shape[1]
    # Whole vectors are faster than a shorter loop; a lane whose signs are 0 never moves.
    signs = np.zeros((len(truth), LANES if labels > 4 else labels), np.float32)
    signs[:, :labels] = np.where(truth, 1, -1)
    weights = np.zeros((terms, signs.shape[1]), np.float32)
    by_label = np.zeros((labels, dense.shape[1]), np.float32)
    data = rows.bounds, rows.columns, rows.values, dense, by_label
    _, bias = _descend(_linear_pass, data, signs, cost, weights)
    return weights[:, :labels], by_label.T, bias[:labels]


def solve_kernel(gram: Array, truth: Array, cost: float) -> tuple[Array, Array]:
    """The signed duals [document, label] and the bias of each label."""
    signs = np.ascontiguousarray(np.where(truth, 1, -1), np.float32)
    duals, bias = _descend(_kernel_pass, (gram,), signs, cost, np.zeros(signs.shape[::-1], "f"))
    return duals, bias
